// Real MPI ranks that share jobs on the CPU.

#include <sharing/ranks.hpp>
#include <support/child_process.hpp>
#include <support/matchers.hpp>

#include <catch2/generators/catch_generators.hpp>

#include <map>
#include <string>

namespace test {
namespace {

using Catch::Matchers::EndsWith;

std::string said_by(const shell& sh, int rank) { return sh.read("rank-" + std::to_string(rank)); }

void run_victim(const shell& sh, int ranks, const std::string& arguments) {
  const command_result result = sh.run(on_ranks(sh, ranks, "mpi_victim " + arguments));
  CAPTURE(result.out, result.err);
  REQUIRE(result.status == 0);
}

TEST_CASE("1, 2 and 4 ranks run every item once", "[mpi]") {
  const shell sh;
  const int ranks = GENERATE(1, 2, 4);
  run_victim(sh, ranks, "plain");
  for (int rank = 0; rank < ranks; ++rank) CHECK(said_by(sh, rank) == "finished\nfinished\n");
}

TEST_CASE("1, 2 and 4 ranks run every item once when one is killed and the job restarts", "[mpi]") {
  const shell sh;
  const int ranks = GENERATE(1, 2, 4);
  const command_result killed = sh.run(on_ranks(sh, ranks, "mpi_victim kill c"));
  REQUIRE(killed.status != 0);
  REQUIRE(said_by(sh, 0).find("finished") == std::string::npos);
  run_victim(sh, ranks, "plain c");
  for (int rank = 0; rank < ranks; ++rank) {
    CHECK(said_by(sh, rank) == "finished restored\nfinished\n");
  }
  CHECK_FALSE(sh.has("c"));
}

TEST_CASE("what ends one rank's job ends all, and their next job runs", "[mpi]") {
  const shell sh;
  const auto [mode, others, own] = GENERATE(table<std::string, std::string, std::string>({
      {"cancel", "cancelled", "cancelled"},
      {"stop", "stopped", "stopped"},
      {"throw", "participant 2 of 3 failed: out of luck", "out of luck"},
      {"misuse", "participant 2 of 3 failed: chunked: options.budget", "options.budget"},
      {"shape", "4000 for participant 0 and 3999 for participant 2", "disagree"},
      {"drop", "participant 2 of 3 gave up", ""},
  }));
  CAPTURE(mode);
  run_victim(sh, 3, mode);
  for (int rank = 0; rank < 3; ++rank) {
    CHECK_THAT(said_by(sh, rank),
               ContainsSubstring(rank < 2 ? others : own) && EndsWith("finished\n"));
  }
}

TEST_CASE("a cancel ends a rank's wait, and ranks that arrive later are cancelled too", "[mpi]") {
  const shell sh;
  const std::string mode = GENERATE("alone", "alone_barrier");
  run_victim(sh, 3, "cancel c");
  run_victim(sh, 3, mode + " c");
  for (int rank = 0; rank < 3; ++rank) {
    CHECK(said_by(sh, rank) == "cancelled\ncancelled\nfinished restored\n");
  }
}

TEST_CASE("a cancel ends the wait of a rank that has failed before its start", "[mpi]") {
  const shell sh;
  run_victim(sh, 2, "alone_misuse");
  CHECK(said_by(sh, 0) == "cancelled\ncancelled\nfinished\n");
  CHECK_THAT(said_by(sh, 1), ContainsSubstring("options.budget") && EndsWith("finished\n"));
}

TEST_CASE("ranks that never start the jobs that one has given up on end MPI with it", "[mpi]") {
  const shell sh;
  run_victim(sh, 3, "alone_finalize");
  CHECK(said_by(sh, 2) == "cancelled\ncancelled\n");
}

TEST_CASE("a rank that is jobs ahead learns that a handle is gone, and a new one works", "[mpi]") {
  const shell sh;
  run_victim(sh, 2, "alone_drop");
  CHECK(said_by(sh, 0) == "finished\n");
  CHECK(said_by(sh, 1) ==
        "cancelled\ncancelled\nchunked: participant 0 of 2 gave up its work_share handle without "
        "starting this job. Find out why, and make new handles.\nfinished\n");
}

TEST_CASE("the others get their claims while rank 0 is in a long slice", "[mpi]") {
  const shell sh;
  run_victim(sh, 2, "overtake");
  CHECK(said_by(sh, 1) == "finished\nfinished\n");
}

TEST_CASE("a rank that goes straight to MPI_Finalize fails the others' jobs", "[mpi]") {
  const shell sh;
  run_victim(sh, 2, "finalize");
  const std::string refusal =
      "chunked: participant 1 of 2 gave up its work_share handle without starting this job. Find "
      "out why, and make new handles.\n";
  CHECK(said_by(sh, 0) == refusal + refusal);
}

TEST_CASE("handles that are dropped use up nothing, and none is made without MPI", "[mpi]") {
  const shell sh;
  run_victim(sh, 1, "handles");
  CHECK_THAT(said_by(sh, 0), ContainsSubstring("finished\nfinished\n") &&
                                 ContainsSubstring("between MPI_Init_thread and") &&
                                 ContainsSubstring("an intracommunicator") &&
                                 ContainsSubstring("shared after MPI_Finalize"));
}

TEST_CASE("fewer ranks than wrote a checkpoint are refused", "[mpi]") {
  const shell sh;
  run_victim(sh, 3, "cancel c");
  run_victim(sh, 2, "plain c");
  for (int rank = 0; rank < 2; ++rank) CHECK_THAT(said_by(sh, rank), ContainsSubstring("unread"));
  run_victim(sh, 3, "plain c");
  CHECK(said_by(sh, 0) == "finished restored\nfinished\n");
}

TEST_CASE("the MPI example saves on SIGTERM to the launcher and goes on to its result", "[mpi]") {
  const shell sh;
  // Millions, and the steps of the longest chain in them. The signal comes too late for a small job
  // on many cores, or if the launcher waits before it passes it on.
  const std::map<int, int> longest{{4, 596}, {16, 704}, {64, 949}, {256, 956}};
  int millions = 4;
  const auto command = [&] {
    return "env CUDA_VISIBLE_DEVICES=-1 " +
           on_ranks(sh, 2, "mpi_collatz " + std::to_string(millions) + " c");
  };
  // The lock shows that the job has begun, but not that it has done anything to save.
  for (std::chrono::milliseconds wait(20); !sh.has("c/participant-1"); wait *= 2) {
    child_process first(sh, command());
    REQUIRE(first.await(
        [&] { return sh.has("c/participant-0.lock") && sh.has("c/participant-1.lock"); }));
    std::this_thread::sleep_for(wait);
    first.end_with(SIGTERM);
    if (sh.read("out").find("counted") != std::string::npos) millions *= 4;
    REQUIRE(longest.count(millions) == 1);
  }
  const command_result rest = sh.run(command());
  CHECK(rest.status == 0);
  CHECK_THAT(rest.err, ContainsSubstring("restored"));
  CHECK(rest.out == "counted " + std::to_string(millions) +
                        "000000 numbers, of which the longest chain has " +
                        std::to_string(longest.at(millions)) + " steps\n");
}

}  // namespace
}  // namespace test
