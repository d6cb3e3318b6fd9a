#include <support/captured_stderr.hpp>

#include <chunked/detail/diagnostics/warning_sink.hpp>

#include <catch2/catch_test_macros.hpp>

#include <string>

namespace chunked::detail {
namespace {

using test::capture_stderr;

void warn_in_new_job(const options& given, const void* kernel, warning_cause cause,
                     const std::string& message) {
  warning_sink(given, kernel).warn(cause, [&] { return message; });
}

TEST_CASE("without a callback a warning is printed once per kernel and cause") {
  static int kernel = 0;
  static int other_kernel = 0;
  const std::string printed = capture_stderr([] {
    warn_in_new_job({}, &kernel, warning_cause::long_block, "a");
    warn_in_new_job({}, &kernel, warning_cause::long_block, "b");
    warn_in_new_job({}, &kernel, warning_cause::large_grid, "c");
    warn_in_new_job({}, &other_kernel, warning_cause::long_block, "d");
  });
  CHECK(printed == "chunked: warning: a\nchunked: warning: c\nchunked: warning: d\n");
}

TEST_CASE("a callback gets the warning of every job and nothing is printed") {
  std::string received;
  options given;
  given.on_warning = [&](const warning& next) { received += next.message; };
  const std::string printed = capture_stderr([&] {
    warn_in_new_job(given, &given, warning_cause::long_block, "a");
    warn_in_new_job(given, &given, warning_cause::long_block, "b");
  });
  CHECK(printed.empty());
  CHECK(received == "ab");
}

}  // namespace
}  // namespace chunked::detail
