#include <support/matchers.hpp>
#include <support/scoped_variable.hpp>

#include <chunked/detail/job/job_settings.hpp>

#include <catch2/generators/catch_generators.hpp>

#include <limits>

namespace test {
namespace {

using namespace std::chrono_literals;
using chunked::detail::resolve_budget;

TEST_CASE("a budget must be positive and finite") {
  const double seconds = GENERATE(0.0, -1.0, std::numeric_limits<double>::infinity(),
                                  std::numeric_limits<double>::quiet_NaN());
  check_misuse("options.budget", [&] { resolve_budget(chunked::duration{seconds}); });
}

TEST_CASE("CHUNKED_BUDGET_MS overrides the budget") {
  const scoped_variable variable("CHUNKED_BUDGET_MS", "62.5");
  CHECK(resolve_budget(1s) == 62.5ms);
}

TEST_CASE("an empty CHUNKED_BUDGET_MS counts as unset") {
  const scoped_variable variable("CHUNKED_BUDGET_MS", "");
  CHECK(resolve_budget(1s) == 1s);
}

TEST_CASE("a CHUNKED_BUDGET_MS that is no budget is refused") {
  const std::string text = GENERATE("0", "-5", "16ms", "1,5", "fast", "nan", "inf", "1e999");
  const scoped_variable variable("CHUNKED_BUDGET_MS", text.c_str());
  check_misuse("CHUNKED_BUDGET_MS is \"" + text + '"', [] { resolve_budget(1s); });
}

}  // namespace
}  // namespace test
