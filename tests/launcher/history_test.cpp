#include <launches/launch_history.hpp>

#include <catch2/catch_test_macros.hpp>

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

TEST_CASE("a kernel that is never sliced is timed for 64 new launches, or for all once one is long",
          "[stand-in]") {
  kernel_with_history kernel(40);
  kernel.history.note_context(false);
  for (int i = 0; i < 64; ++i) {
    ++kernel.numbers[0];
    CHECK(!kernel.passes());
    CHECK(kernel.history.times_new_launch(kernel.key()));
    CHECK(kernel.passes());
  }
  ++kernel.numbers[0];
  CHECK(kernel.passes());

  SECTION("one is long") {
    kernel.takes(2);
    CHECK(kernel.history.times_new_launch(kernel.key()));
    CHECK(!kernel.passes());
  }
  SECTION("another GPU can slice it") {
    kernel.history.note_context(true);
    CHECK(!kernel.passes());
  }
}
