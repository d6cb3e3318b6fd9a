// Real threads that share jobs on the CPU.

#include <sharing/cpu_team.hpp>

#include <chunked/detail/sharing/thread_channel.hpp>

#include <catch2/generators/catch_generators.hpp>

#include <future>
#include <stdexcept>
#include <thread>

namespace test {
namespace {

using namespace std::chrono_literals;
using chunked::failure;
using chunked::outcome;

void make_endless(cpu_team& team) {
  for (cpu_team::member& one : team.members) one.count = INT64_MAX;
}

TEST_CASE("threads that share a job run each item once, and each has a part") {
  const std::size_t size = GENERATE(1U, 2U, 5U);
  const std::size_t items = GENERATE(0U, 1U, 5U, 100'000U);
  const bool stress = GENERATE(false, true);
  cpu_team team(size, items);
  for (cpu_team::member& one : team.members) one.options.stress = stress;
  team.run();
  team.check_finished();
  for (const cpu_team::member& one : team.members) {
    if (items >= size) CHECK_FALSE(all_equal(one.visits, 0));
    CHECK(one.options.control.progress().fraction == 1);
    CHECK(one.seen.updates.back().remaining == 0s);
  }
  team.check_next_job_runs();
}

TEST_CASE("a cancel or a stop of one participant reaches all") {
  cpu_team team(3);
  make_endless(team);
  cpu_team::member& one = team.members[GENERATE(0U, 2U)];
  const bool cancels = GENERATE(false, true);
  one.on_item = [&](std::uint64_t, chunked::loop_break stop) {
    if (!cancels) return stop();
    one.options.control.cancel();
  };
  team.run();
  team.check_ended(cancels ? outcome::cancelled : outcome::stopped_early);
  team.check_next_job_runs();
}

TEST_CASE("a cancel reaches a participant that is paused or resting") {
  cpu_team team(2);
  make_endless(team);
  SECTION("paused") { team.members[0].options.control.pause(); }
  SECTION("resting") { team.members[0].options.duty_cycle = 1e-12; }
  cancel_after(team.members[1].options, 50);
  team.run();
  team.check_ended(outcome::cancelled);
}

TEST_CASE("a participant that has run out of work can still cancel") {
  cpu_team team(2, 2);
  team.members[1].options.control.pause();
  team.members[0].options.on_progress = [&, calls = 0](const chunked::progress&) mutable {
    if (++calls == 3) team.members[0].options.control.cancel();
  };
  team.run();
  team.check_ended(outcome::cancelled);
}

TEST_CASE("the others go on while one participant is paused") {
  cpu_team team(2);
  team.members[0].options.control.pause();
  team.members[1].options.on_progress = [&](const chunked::progress& update) {
    if (update.fraction > 0.9) team.members[0].options.control.resume();
  };
  team.run();
  team.check_finished();
}

TEST_CASE("a control that was cancelled before the start keeps all from working") {
  cpu_team team(2);
  team.members[1].options.control.cancel();
  team.run();
  team.check_ended(outcome::cancelled);
  CHECK(all_equal(team.merged(), 0));
  CHECK_THAT(team.members[0].seen.said(chunked::warning_cause::started_cancelled),
             ContainsSubstring("another participant's control"));
  team.check_next_job_runs();
}

TEST_CASE("if one participant throws, the others end with an error that quotes it") {
  cpu_team team(3);
  const std::size_t index = GENERATE(0U, 1U);
  cpu_team::member& one = team.members[index];
  std::string cause = "bad luck";
  SECTION("in an item") {
    make_endless(team);
    one.on_item = [](std::uint64_t, chunked::loop_break) { throw std::runtime_error("bad luck"); };
  }
  SECTION("in its last callback") {
    one.options.on_progress = [](const chunked::progress& update) {
      if (update.remaining == 0s) throw std::runtime_error("bad luck");
    };
  }
  SECTION("before the start") {
    one.options.duty_cycle = 2;
    cause = "options.duty_cycle is 2";
  }
  team.run();
  for (const cpu_team::member& other : team.members) {
    CHECK_THAT(other.error, ContainsSubstring(cause));
    if (&other == &one) continue;
    CHECK(other.kind == failure::participant);
    CHECK_THAT(other.error, ContainsSubstring("participant " + std::to_string(index) + " of 3"));
  }
  team.check_next_job_runs();
}

TEST_CASE("a call that is refused before its start does not wait for the others") {
  const auto handles = chunked::work_share::between_threads(2);
  chunked::options options;
  options.share = handles[0];
  const auto run = [&](std::uint64_t count) {
    chunked::for_each_cpu(count, options, [](std::uint64_t) {});
  };
  check_misuse("under 2^63", [&] { run(UINT64_MAX); });
  options.share = handles[1];
  check_error(failure::participant, "under 2^63", [&] { run(5); });
}

TEST_CASE("counts that disagree are refused by all") {
  cpu_team team(3);
  team.members[2].count = GENERATE(0U, 2999U);
  team.run();
  team.check_refused(failure::misuse, "the count is 3000 for participant 0 and " +
                                          std::to_string(team.members[2].count));
  team.check_next_job_runs();
}

TEST_CASE("nobody waits for a participant whose handle is gone") {
  auto handles = chunked::work_share::between_threads(2);
  chunked::options options;
  options.share = handles[0];
  auto other = std::async(std::launch::async, [&] {
    std::this_thread::sleep_for(2ms);
    handles.clear();
  });
  for (int job = 0; job < 2; ++job) {
    check_error(failure::participant, "participant 1 of 2 gave up",
                [&] { chunked::for_each_cpu(5, options, [](std::uint64_t) {}); });
  }
  other.get();
}

TEST_CASE("two threads that are given the same handle are both refused") {
  cpu_team team(2);
  const chunked::work_share unused = std::exchange(team.handles[1], team.handles[0]);
  team.run();
  team.check_refused(failure::misuse, "its own");
}

TEST_CASE("after a handle was used twice at once, no participant works or waits") {
  cpu_team team(2);
  SECTION("by two threads") {
    cpu_team earlier(2);
    earlier.handles = {team.handles[0], team.handles[0]};
    earlier.run();
  }
  SECTION("by a job inside a job, whose error is caught") {
    cpu_team earlier(2);
    earlier.handles = team.handles;
    make_endless(earlier);
    earlier.members[0].options.on_progress = [&](const chunked::progress&) {
      chunked::options inner;
      inner.share = team.handles[0];
      try {
        chunked::for_each_cpu(1, inner, [](std::uint64_t) {});
      } catch (const chunked::error&) {  // NOLINT(bugprone-empty-catch)
      }
    };
    earlier.run();
    CHECK(earlier.members[1].kind == failure::misuse);
  }
  team.run();
  team.check_refused(failure::misuse, "Make new handles");
}

TEST_CASE("a handle that has been moved from does not run the whole job") {
  auto handles = chunked::work_share::between_threads(1);
  chunked::options options;
  for (int job = 0; job < 2; ++job) options.share = std::move(handles[0]);
  check_misuse("moved from", [&] { chunked::for_each_cpu(5, options, [](std::uint64_t) {}); });
}

/// A lone participant, whose waits for the others run out until they add up to 10 s.
class tardy_channel final : public chunked::detail::channel {
 public:
  tardy_channel() : channel(0, 1) {}

  void begin_gather(std::string message) override { own_.begin_gather(std::move(message)); }
  std::shared_ptr<const chunked::detail::messages> await_gather(chunked::duration time) override {
    if (waited_ >= 10s) return own_.await_gather(time);
    waited_ += time;
    return nullptr;
  }
  void begin_addition(const chunked::detail::counters& own) override { own_.begin_addition(own); }
  std::optional<chunked::detail::counters> await_addition(chunked::duration time) override {
    return own_.await_addition(time);
  }

 private:
  chunked::detail::thread_channel own_{std::make_shared<chunked::detail::thread_group>(1), 0};
  chunked::duration waited_{};
};

TEST_CASE("a long wait for the others draws a warning, from which a callback may throw") {
  cpu_team team(1);
  team.handles = {chunked::detail::share_through(std::make_shared<tardy_channel>())};
  cpu_team::member& one = team.members[0];
  const bool throws = GENERATE(false, true);
  if (throws) {
    one.options.on_warning = [](const chunked::warning& late) {
      throw std::runtime_error(late.message);
    };
  }
  team.run();
  CHECK_THAT(throws ? one.error : one.seen.said(chunked::warning_cause::participant_late),
             ContainsSubstring("for the others"));
  CHECK(all_equal(one.visits, throws ? 0 : 1));
  team.check_next_job_runs();
}

TEST_CASE("a participant of another release is an error, before any work") {
  const auto group = std::make_shared<chunked::detail::thread_group>(2);
  chunked::detail::thread_channel other_release(group, 1);
  other_release.begin_gather("2 and fields that this release cannot read");
  chunked::options options;
  options.share =
      chunked::detail::share_through(std::make_shared<chunked::detail::thread_channel>(group, 0));
  std::atomic<int> calls{0};
  check_error(chunked::failure::participant, "participant 1 of 2 has another release",
              [&] { chunked::for_each_cpu(5, options, [&](std::uint64_t) { ++calls; }); });
  CHECK(calls == 0);
}

TEST_CASE("an impossible number of threads is refused") {
  const int count = GENERATE(0, -1, 4097);
  check_misuse("threads", [&] { static_cast<void>(chunked::work_share::between_threads(count)); });
}

}  // namespace
}  // namespace test
