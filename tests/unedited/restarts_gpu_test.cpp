// Checkpoints, sharing and progress of unedited kernels.

#include <checkpoint/kill_rounds.hpp>
#include <sharing/ranks.hpp>
#include <support/matchers.hpp>
#include <support/observer.hpp>
#include <support/require_gpu.hpp>
#include <support/scratch_folder.hpp>
#include <support/shell.hpp>
#include <support/thread_participants.hpp>
#include <unedited/job_checks.hpp>
#include <unedited/pointer_kernels.hpp>

#include <chunked/detail/checkpoint/format.hpp>

#include <catch2/catch_test_macros.hpp>

#include <array>
#include <cstddef>
#include <map>
#include <sstream>
#include <string>

namespace unedited::restart_tests {
namespace {

struct last_word {
  std::string address;
  std::string verdict;
};

/// What the last of three processes that ran each kernel has said of it.
std::map<std::string, last_word> run_three_lives() {
  const test::shell sh;
  std::map<std::string, last_word> said;
  for (int life = 0; life < 3; ++life) {
    const test::command_result result =
        sh.run("\"$PROGRAMS/unedited_victim\" shapes " + std::to_string(life));
    INFO(result.err);
    CHECK(result.status == 0);
    std::istringstream lines(result.out);
    last_word next;
    for (std::string name;
         lines >> name >> next.address >> std::ws && getline(lines, next.verdict);) {
      CAPTURE(name, life);
      CHECK(said[name].address != next.address);
      said[name] = next;
    }
  }
  return said;
}

TEST_CASE("each shape is restored in a new process at other addresses, or is refused",
          "[restart]") {
  test::require_gpu();
  std::map<std::string, last_word> said = run_three_lives();
  const auto check_verdict = [&](std::string_view name, std::string_view refusal) {
    CAPTURE(name);
    CHECK_THAT(
        said[std::string(name)].verdict,
        test::ContainsSubstring(std::string(refusal.empty() ? "restored and same" : refusal)));
  };
  for (const shape& one : shapes)
    check_verdict(one.name, one.is(uses_heap) ? "uses the device's heap" : "");
  for (const pointer_case& one : pointer_cases) check_verdict(one.name, one.refusal);
}

TEST_CASE("20 kills of the unedited protein search leave the scores of one launch", "[restart]") {
  test::require_gpu();
  int in_mid_loop = 0;
  const test::kill_counts counts = test::kill_rounds(
      "\"$PROGRAMS/unedited_victim\" search", 20, 500ms, [&](const test::shell& sh) {
        if (!sh.has("c")) return;
        const std::string bytes = sh.read("c");
        std::istringstream file(bytes);
        const chunked::detail::saved_work work =
            chunked::detail::read_snapshot(file, bytes.size()).work;
        in_mid_loop += work.rewritten && !work.suspended.empty() ? 1 : 0;
      });
  CAPTURE(in_mid_loop);
  CHECK(counts.restored_jobs > 0);
  CHECK(in_mid_loop >= 10);
}

/// Two threads share a shape, with buffers that are new each time. Returns the sum of their
/// outputs.
words share_between_two(const shape& listed, const std::string& path, bool cancels) {
  const std::array<shape_run, 2> parts{shape_run(listed, listed.sizes.lengthy),
                                       shape_run(listed, listed.sizes.lengthy)};
  std::array<chunked::report, 2> reports;
  test::on_threads(chunked::work_share::between_threads(2),
                   [&](std::size_t index, const chunked::work_share& share) {
                     chunked::options options = test::quiet(2ms);
                     options.share = share;
                     options.checkpoint.path = path;
                     parts[index].declare(options.checkpoint);
                     if (cancels) test::cancel_after(options, 4);
                     reports[index] = parts[index].job(options);
                   });
  words sum(parts[0].result().size());
  for (std::size_t index = 0; index < 2; ++index) {
    CHECK(reports[index].outcome ==
          (cancels ? chunked::outcome::cancelled : chunked::outcome::finished));
    CHECK(reports[index].restored == (!path.empty() && !cancels));
    const words own = parts[index].result();
    if (!cancels) CHECK((own != words(own.size())));
    for (std::size_t i = 0; i < sum.size(); ++i) sum[i] += own[i];
  }
  return sum;
}

TEST_CASE_METHOD(on_gpu, "two threads share an unedited kernel, also across a checkpoint",
                 "[restart]") {
  for (const char* const name :
       {"uneven_blocks", "three_dimensions", "many_tiles", "blocks_50us"}) {
    CAPTURE(name);
    const shape& listed = shape_named(name);
    const words expected = shape_run(listed, listed.sizes.lengthy).plain_result();
    check_same(share_between_two(listed, "", false), expected);
    const test::scratch_folder folder;
    share_between_two(listed, folder.path("c"), true);
    check_same(share_between_two(listed, folder.path("c"), false), expected);
  }
}

TEST_CASE("two ranks share an unedited kernel, also across a checkpoint", "[restart][mpi]") {
  test::require_gpu();
  const test::shell sh;
  const std::string job = test::on_ranks(sh, 2, "mpi_kernel c");
  CHECK(sh.run(job).out == "same\nsame\n");
  CHECK(sh.run(job + " cancel").out == "cancelled\ncancelled\n");
  CHECK(sh.run(job).out == "restored, same\nrestored, same\n");
}

TEST_CASE_METHOD(on_gpu, "a grid of one wave moves in small steps from 0 to 1", "[restart]") {
  for (const char* const name : {"tiny_body", "grid_stride", "leader_loop", "matrix_tiles"}) {
    CAPTURE(name);
    test::observer seen;
    shape_run(shape_named(name), shape_named(name).sizes.lengthy).job(seen.options(2ms));
    double last = 0;
    for (const chunked::progress& update : seen.updates) {
      CHECK(update.fraction >= last);
      CHECK(update.fraction < last + 0.2);
      last = update.fraction;
    }
    CHECK(last == 1);
  }
}

}  // namespace
}  // namespace unedited::restart_tests
