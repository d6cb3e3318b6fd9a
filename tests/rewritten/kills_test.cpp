// The protein search's unedited kernel on the interpreter, in processes that are killed.

#include <ptx/built_ptx.hpp>
#include <ptx/restarts.hpp>
#include <rewritten/interpreted_program.hpp>
#include <support/forked.hpp>

#include <protein_search/search_task.hpp>

#include <catch2/catch_test_macros.hpp>

#include <chrono>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <random>
#include <string>
#include <thread>
#include <vector>

namespace test::kills_tests {
namespace {

using namespace std::chrono_literals;

class small_search : public interpreted_program {
 public:
  /// @param ballast Bytes to allocate first, which moves the buffers.
  small_search(const std::string& ptx, std::size_t ballast)
      : interpreted_program(ptx, name_in(ptx)) {
    upload(std::vector<char>(ballast + 1));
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

TEST_CASE("200 kills of the unedited search on the interpreter leave the scores of one launch") {
  constexpr int was_fresh = 10;
  constexpr int was_restored = 11;
  const std::string ptx = ptx_in("search.o", "score_pairs");
  const std::vector<int> expected = small_search(ptx, 0).as_one_launch();
  const scratch_folder folder;
  std::mt19937 random(5);
  int kills = 0;
  int in_mid_loop = 0;
  int restored_jobs = 0;
  for (bool is_unfinished = false; kills < 200 || is_unfinished;) {
    std::filesystem::remove(folder.path("c.lock"));
    std::filesystem::remove(folder.path("ended"));
    const std::size_t ballast = random() % 100'000;
    const forked child([&] {
      small_search search(ptx, ballast);
      const bool is_restored = search.as_job(folder.path("c")).restored;
      folder.write("ended", "");
      if (search.scores() != expected) return 1;
      return is_restored ? was_restored : was_fresh;
    });
    // The lock shows that the job has begun.
    for (int tries = 0; tries < 50'000 && !folder.has("c.lock") && !folder.has("ended"); ++tries)
      std::this_thread::sleep_for(200us);
    std::this_thread::sleep_for(random() % 60'000 * 1us);
    const int status = kills < 200 ? child.end_with(SIGKILL) : child.wait();
    CAPTURE(kills);
    is_unfinished = status == -SIGKILL;
    REQUIRE((is_unfinished || status == was_fresh || status == was_restored));
    kills += is_unfinished ? 1 : 0;
    in_mid_loop += folder.has("c") && !snapshot_at(folder.path("c")).work.suspended.empty() ? 1 : 0;
    restored_jobs += status == was_restored ? 1 : 0;
  }
  CAPTURE(in_mid_loop, restored_jobs);
  CHECK(in_mid_loop >= 50);
  CHECK(restored_jobs > 0);
}

}  // namespace
}  // namespace test::kills_tests
