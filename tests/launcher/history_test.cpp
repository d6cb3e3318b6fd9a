#include <launches/launch_history.hpp>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <cstddef>
#include <cstdint>
#include <vector>

namespace {

/// A kernel whose parameters are so many 64-bit numbers.
struct kernel_with_history {
  explicit kernel_with_history(std::size_t count)
      : numbers(count), parameters(std::vector<std::size_t>(count, sizeof numbers[0])) {
    for (std::uint64_t& one : numbers) arguments.push_back(&one);
  }

  [[nodiscard]] chunked_run::launch_request request() {
    return {nullptr, {1, 1}, arguments.data()};
  }

  [[nodiscard]] chunked_run::launch_key key() { return history.key_of(request()); }
  [[nodiscard]] bool passes() { return history.lets_pass(request()); }
  void takes(double budgets) {
    history.note(key(), chunked::duration{budgets}, chunked::duration{1});
  }

  /// As for a launch that runs whole.
  [[nodiscard]] bool is_timed_for(double budgets) {
    if (!history.wants_timing(key())) return false;
    takes(budgets);
    return true;
  }

  std::vector<std::uint64_t> numbers;
  std::vector<void*> arguments;
  chunked_run::parameter_list parameters;
  chunked_run::launch_history history{parameters};
};

}  // namespace

TEST_CASE("a launch passes after it was short, and never after it was over the budget",
          "[stand-in]") {
  kernel_with_history kernel(40);
  kernel.history.note_context(true);
  CHECK(!kernel.passes());
  kernel.takes(0.2);
  CHECK(kernel.passes());
  kernel.numbers.back() = 1;
  CHECK(!kernel.passes());
  kernel.takes(0.2);
  kernel.takes(0.5);
  CHECK(!kernel.passes());
  kernel.takes(2);
  kernel.takes(0.2);
  CHECK(!kernel.passes());
}

TEST_CASE("launches that run whole are timed until 64 different ones have been short",
          "[stand-in]") {
  kernel_with_history kernel(40);
  kernel.history.note_context(false);
  if (GENERATE(false, true)) REQUIRE(kernel.is_timed_for(2));
  for (int i = 0; i < 64; ++i) {
    ++kernel.numbers[0];
    REQUIRE(!kernel.passes());
    REQUIRE(kernel.is_timed_for(0.2));
    REQUIRE(kernel.passes());
    // Those like it that were queued before its end.
    for (int same = 0; same < 3; ++same) kernel.takes(0.2);
  }
  ++kernel.numbers[0];
  CHECK(kernel.passes());
  CHECK(!kernel.is_timed_for(0.2));
  kernel.history.note_context(true);
  CHECK(!kernel.passes());
}

TEST_CASE("a launch that was long once is not timed for ever", "[stand-in]") {
  kernel_with_history kernel(1);
  kernel.history.note_context(GENERATE(false, true));
  REQUIRE(kernel.is_timed_for(2));
  for (int i = 0; i < 64; ++i) REQUIRE(kernel.is_timed_for(0.2));
  CHECK(!kernel.is_timed_for(0.2));
}

TEST_CASE("launches that are not short are all timed", "[stand-in]") {
  kernel_with_history kernel(1);
  kernel.history.note_context(false);
  const double budgets = GENERATE(0.5, 2.0);
  for (int i = 0; i < 100; ++i) REQUIRE(kernel.is_timed_for(budgets));
}
