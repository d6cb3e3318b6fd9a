// The protein search's unedited kernel on the interpreter, in processes that are killed.

#include <ptx/built_ptx.hpp>
#include <ptx/restarts.hpp>
#include <rewritten/interpreted_program.hpp>
#include <support/child_process.hpp>
#include <support/shell.hpp>

#include <protein_search/search_task.hpp>

#include <catch2/catch_test_macros.hpp>

#include <chrono>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <random>
#include <string>
#include <thread>
#include <vector>

namespace test::kills_tests {
namespace {

using namespace std::chrono_literals;

class small_search : public interpreted_program {
 public:
  explicit small_search(const std::string& ptx = ptx_in("search.o", "score_pairs"))
      : interpreted_program(ptx, name_in(ptx)) {
    std::mt19937 random(3);
    std::vector<std::int8_t> table(protein::table_size);
    for (std::int8_t& score : table)
      score = static_cast<std::int8_t>(static_cast<int>(random() % 12) - 4);
    // The query has two bands, which pass their edge through shared memory.
    task_ = {sequences({protein::rows_per_band + 5}, random),
             sequences({9, 7, 5}, random),
             upload(std::vector{0, 2, subjects}),
             blocks,
             upload(table),
             nullptr,
             0,
             upload(std::vector<int>(subjects))};
  }

  std::vector<int> as_one_launch() {
    launch(blocks, protein::threads_per_block, task_);
    return scores();
  }

  chunked::report as_job(const std::string& path) {
    chunked::options options = quiet(60us);
    options.checkpoint.path = path;
    options.checkpoint.every = 0s;
    options.checkpoint.keep(task_.scores, subjects);
    return run_job(blocks, protein::threads_per_block, options, task_);
  }

  [[nodiscard]] std::vector<int> scores() const { return {task_.scores, task_.scores + subjects}; }

 private:
  static constexpr unsigned blocks = 2;
  static constexpr int subjects = 3;

  static std::string name_in(const std::string& ptx) {
    const std::size_t start = ptx.find(".entry ") + 7;
    return ptx.substr(start, ptx.find('(', start) - start);
  }

  protein::device_sequences sequences(const std::vector<int>& lengths, std::mt19937& random) {
    std::vector<protein::residue> residues;
    std::vector<protein::device_sequence> entries;
    for (const int length : lengths) {
      entries.push_back({residues.size(), length, static_cast<int>(entries.size())});
      for (int i = 0; i < length; ++i)
        residues.push_back(static_cast<protein::residue>(random() % 20));
    }
    return {upload(residues), upload(entries), static_cast<int>(entries.size())};
  }

  protein::search_task task_{};
};

std::string text_of(const std::vector<int>& scores) {
  std::string text;
  for (const int score : scores) text += std::to_string(score) + ' ';
  return text;
}

// It is hidden. The test below runs it in a process of its own, in the folder of its checkpoint.
TEST_CASE("the search that is killed", "[.victim]") {
  small_search search;
  const chunked::report report = search.as_job("c");
  std::ofstream("scores") << text_of(search.scores()) << (report.restored ? "restored" : "");
  CHECK(report.outcome == chunked::outcome::finished);
}

TEST_CASE("200 kills of the unedited search on the interpreter leave the scores of one launch") {
  const std::string expected = text_of(small_search().as_one_launch());
  const std::string victim =
      "'" + std::filesystem::read_symlink("/proc/self/exe").string() + "' '[victim]'";
  const shell sh;
  std::mt19937 random(5);
  int kills = 0;
  int in_mid_loop = 0;
  int restored_jobs = 0;
  for (bool is_unfinished = false; kills < 200 || is_unfinished;) {
    // The lock shows that the job has begun.
    std::filesystem::remove(sh.path("c.lock"));
    child_process child(sh, victim);
    child.await([&] { return kills < 200 && sh.has("c.lock"); });
    std::this_thread::sleep_for(random() % 40'000 * 1us);
    const int status = child.end_with(SIGKILL);
    CAPTURE(kills, sh.read("out"));
    is_unfinished = status == -SIGKILL;
    if (is_unfinished) {
      ++kills;
      in_mid_loop += sh.has("c") && !snapshot_at(sh.path("c")).work.suspended.empty() ? 1 : 0;
      continue;
    }
    REQUIRE(status == 0);
    REQUIRE(replaced(sh.read("scores"), "restored", "") == expected);
    restored_jobs += sh.read("scores") != expected ? 1 : 0;
  }
  CAPTURE(in_mid_loop, restored_jobs);
  CHECK(in_mid_loop >= 50);
  CHECK(restored_jobs > 0);
}

}  // namespace
}  // namespace test::kills_tests
