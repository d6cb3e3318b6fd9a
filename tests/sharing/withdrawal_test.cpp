// A cancel of a thread that waits for the others to start.

#include <sharing/cpu_team.hpp>
#include <support/scratch_folder.hpp>

#include <chunked/detail/sharing/thread_channel.hpp>

#include <catch2/generators/catch_generators.hpp>

#include <future>
#include <stdexcept>
#include <thread>

namespace test {
namespace {

/// A thread's channel whose waits are over at once, however long they were meant to be.
class hasty_channel final : public chunked::detail::channel {
 public:
  hasty_channel(std::shared_ptr<chunked::detail::thread_group> hub, std::size_t own)
      : channel(own, hub->members.size()), own_(std::move(hub), own) {}

  void begin_gather(std::string message) override { own_.begin_gather(std::move(message)); }
  std::shared_ptr<const chunked::detail::messages> await_gather(
      chunked::duration /*timeout*/) override {
    return own_.await_gather(std::chrono::microseconds(10));
  }
  bool withdraw() override { return own_.withdraw(); }
  [[nodiscard]] bool must_await_gather() const override { return own_.must_await_gather(); }
  void begin_addition(const chunked::detail::counters& own) override { own_.begin_addition(own); }
  std::optional<chunked::detail::counters> await_addition(chunked::duration time) override {
    return own_.await_addition(time);
  }

 private:
  chunked::detail::thread_channel own_;
};

std::vector<chunked::work_share> hasty_handles(std::size_t count) {
  const auto hub = std::make_shared<chunked::detail::thread_group>(count);
  std::vector<chunked::work_share> handles;
  handles.reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    handles.push_back(chunked::detail::share_through(std::make_shared<hasty_channel>(hub, i)));
  }
  return handles;
}

void cancel_when_late(cpu_team::member& one) {
  one.options.on_warning = [control = one.options.control,
                            record = one.options.on_warning](const chunked::warning& warning) {
    record(warning);
    if (warning.cause == chunked::warning_cause::participant_late) control.cancel();
  };
}

TEST_CASE("a cancel from another thread ends the wait for a participant that never starts") {
  cpu_team team(2);
  auto waiting = std::async(std::launch::async, [&] { team.run_one(0); });
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  team.members[0].options.control.cancel();
  waiting.get();
  CHECK(team.members[0].report.outcome == chunked::outcome::cancelled);
  CHECK(all_equal(team.merged(), 0));
}

TEST_CASE("participants that arrive after one was cancelled are cancelled too") {
  cpu_team team(3, GENERATE(0U, 3000U));
  team.handles = hasty_handles(3);
  const std::size_t first = GENERATE(0U, 1U);
  cancel_when_late(team.members[first]);
  team.run_one(first);
  // One of them waits for the other, which the first one's cancel does not cut short.
  auto second = std::async(std::launch::async, [&] { team.run_one(1 - first); });
  team.run_one(2);
  second.get();
  team.check_ended(chunked::outcome::cancelled);
  CHECK(all_equal(team.merged(), 0));
  CHECK_THAT(team.members[first].seen.said(chunked::warning_cause::started_cancelled),
             ContainsSubstring("while it waited"));
  CHECK_THAT(team.members[2].seen.said(chunked::warning_cause::started_cancelled),
             ContainsSubstring("another participant's control"));
  team.check_next_job_runs();
}

TEST_CASE("a participant that is several jobs ahead meets the others in the right job") {
  const auto handles = hasty_handles(2);
  const std::size_t ahead = GENERATE(0U, 1U);
  cpu_team first(2, 10);
  cpu_team second(2, 20);
  cpu_team third(2, 30);
  first.handles = second.handles = third.handles = handles;
  for (cpu_team* const team : {&first, &second}) {
    team->members[ahead].options.control.cancel();
    team->run_one(ahead);
  }
  auto waiting = std::async(std::launch::async, [&] { third.run_one(ahead); });
  for (cpu_team* const team : {&first, &second, &third}) team->run_one(1 - ahead);
  waiting.get();
  first.check_ended(chunked::outcome::cancelled);
  second.check_ended(chunked::outcome::cancelled);
  third.check_finished();
}

TEST_CASE("a cancel of the wait leaves the checkpoint as it was") {
  const scratch_folder folder;
  const auto files = [&] {
    return std::pair(folder.read("c/participant-0"), folder.read("c/participant-1"));
  };
  cpu_team earlier(2);
  earlier.save_to(folder.path("c"));
  earlier.cancel_at(0.3);
  earlier.run();
  earlier.check_ended(chunked::outcome::cancelled);
  const auto saved = files();
  REQUIRE_FALSE((saved.first + saved.second).empty());

  cpu_team team(2);
  team.handles = hasty_handles(2);
  team.save_to(folder.path("c"));
  cancel_when_late(team.members[0]);
  team.run_one(0);
  team.run_one(1);
  team.check_ended(chunked::outcome::cancelled);
  CHECK(all_equal(team.merged(), 0));
  CHECK(files() == saved);

  cpu_team later(2);
  later.handles = team.handles;
  later.save_to(folder.path("c"));
  later.run();
  later.check_finished();
  CHECK(later.members[0].report.restored);
}

TEST_CASE("a cancel ends the wait after a callback has thrown, and its exception comes out") {
  cpu_team team(2);
  team.handles = hasty_handles(2);
  team.members[0].options.on_warning = [&](const chunked::warning&) {
    team.members[0].options.control.cancel();
    throw std::runtime_error("out of patience");
  };
  team.run_one(0);
  team.run_one(1);
  CHECK(team.members[0].error == "out of patience");
  CHECK(team.members[1].report.outcome == chunked::outcome::cancelled);
  team.check_next_job_runs();
}

TEST_CASE("a participant that was cancelled may drop its handle before the other arrives") {
  cpu_team team(2);
  team.handles = hasty_handles(2);
  team.members[0].options.control.cancel();
  team.run_one(0);
  team.handles[0] = {};
  team.run_one(1);
  team.check_ended(chunked::outcome::cancelled);
  team.run_one(1);
  CHECK_THAT(team.members[1].error, ContainsSubstring("participant 0 of 2 gave up"));
}

TEST_CASE("an arrival that races with the end of the wait keeps all in step") {
  const auto handles = hasty_handles(2);
  for (int delay = 0; delay < 100; ++delay) {
    cpu_team team(2, 50);
    team.handles = handles;
    team.members[0].options.control.cancel();
    auto waiting = std::async(std::launch::async, [&] { team.run_one(0); });
    std::this_thread::sleep_for(std::chrono::microseconds(delay * 20));
    team.run_one(1);
    waiting.get();
    team.check_ended(chunked::outcome::cancelled);
    team.check_next_job_runs();
  }
}

}  // namespace
}  // namespace test
