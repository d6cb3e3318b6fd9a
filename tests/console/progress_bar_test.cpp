#include <support/captured_stderr.hpp>
#include <support/matchers.hpp>
#include <support/simulated_executor.hpp>

#include <chunked/chunked.hpp>
#include <chunked/detail/console/progress_text.hpp>

#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>

#include <algorithm>
#include <limits>
#include <stdexcept>

// Times in this file are simulated.

namespace test {
namespace {

using namespace std::chrono_literals;
using Catch::Matchers::EndsWith;
using chunked::detail::bar_line;

chunked::options with_bar(const std::string& label) {
  return {100ms, chunked::progress_bar(label)};
}

void run_for(duration time, const chunked::options& options) {
  simulated_executor gpu({static_cast<std::uint64_t>(time / 4ms) * 64, even(4ms)});
  run(gpu, options);
}

std::ptrdiff_t count(const std::string& text, char wanted) {
  return std::count(text.begin(), text.end(), wanted);
}

TEST_CASE("a short job shows no progress bar") {
  const auto jobs = [options = with_bar("short")] {
    for (int job = 0; job < 10; ++job) run_for(400ms, options);
  };
  CHECK(capture_stderr(jobs).empty());
  CHECK(capture_terminal(80, jobs).empty());
}

TEST_CASE("a log gets a plain line now and then, for each job") {
  const chunked::options options = with_bar("100%s\n\x1b[2J");
  for (int job = 0; job < 2; ++job) {
    const std::string log = capture_stderr([&] { run_for(10min, options); });
    // At 1, 6, 12, 24, 48 and 96 s, then each minute, and at the end.
    CHECK(count(log, '\n') == 15);
    CHECK(count(log, '\r') + count(log, '\x1b') == 0);
    CHECK_THAT(log, Catch::Matchers::StartsWith("100%s  [2J: 0%, 10:00 left\n"));
    CHECK_THAT(log, EndsWith("100%s  [2J: 100%, done in 10:00\n"));
  }
}

TEST_CASE("a terminal gets one line that is drawn over") {
  const std::string shown = capture_terminal(50, [] { run_for(3s, with_bar("render")); });
  CHECK(count(shown, '\n') == 1);
  CHECK(count(shown, '\r') >= 10);
  CHECK_THAT(shown, ContainsSubstring("\rrender [#######.......]  54% 0:02 left"));
  CHECK_THAT(shown, EndsWith("\rrender [##############] 100% done in 0:03      \n"));
}

TEST_CASE("the line is ended however the job ends, and before a warning") {
  const chunked::progress_bar bar("job");
  chunked::options options;
  const int how = GENERATE(0, 1, 2);
  options.on_progress = [&](const chunked::progress& update) {
    bar(update);
    if (update.slices != 12) return;
    if (how == 0) options.control.cancel();
    if (how == 1) throw std::logic_error("from the user");
    if (how == 2) options.control.set_budget(1ms);
  };
  const std::string shown = capture_terminal(60, [&] {
    try {
      run_for(1500ms, options);
    } catch (const std::logic_error&) {
      CHECK(how == 1);
    }
  });
  CHECK_THAT(shown, EndsWith(" \n"));
  CHECK(count(shown, '\n') == (how == 2 ? 3 : 1));
  if (how == 0) CHECK_THAT(shown, ContainsSubstring("% stopped at 0:01"));
  if (how == 2) CHECK_THAT(shown, ContainsSubstring(" \nchunked: warning: "));
}

TEST_CASE("a bar fits any width and keeps its length") {
  const std::size_t columns = GENERATE(range(1U, 140U));
  const std::string label = GENERATE(std::string(), "go", "ünïcödé ünïcödé", std::string(200, 'x'));
  const duration forever{std::numeric_limits<double>::infinity()};
  const std::size_t length = bar_line(label, {0, 1s, forever, 1}, columns).size();
  REQUIRE(length <= columns);
  for (const chunked::progress& update :
       {chunked::progress{0.999, 1s, 999h, 1}, {0.5, 100h, 0s, 1}, {1, 1s, 0s, 1}}) {
    const std::string line = bar_line(label, update, columns);
    REQUIRE(line.size() == length);
    REQUIRE((columns < 4 || count(line, '%') == 1));
    // No character is cut in two.
    REQUIRE(line.find("\xC3 ") == std::string::npos);
  }
}

TEST_CASE("a job that knows nothing of its progress shows its elapsed time alone") {
  const duration forever{std::numeric_limits<double>::infinity()};
  CHECK(bar_line("walk", {0, 67.9s, forever, 9}, 30) == "walk 1:07 elapsed          ");
  CHECK(chunked::detail::log_line("walk", {0, 67.9s, forever, 9}) == "walk: 1:07 elapsed");
  CHECK(chunked::detail::log_line("walk", {0.3, 7s, forever, 9}) == "walk: 30%, 0:07 elapsed");
}

TEST_CASE("a narrow terminal loses the bar, then the label, then the time") {
  const chunked::progress update{0.999, 1s, 3725s, 1};
  CHECK(bar_line("render", update, 40) == "render [#########.]  99% 1:02:05 left");
  CHECK(bar_line("render", update, 30) == "render  99% 1:02:05 left   ");
  CHECK(bar_line("render", update, 20) == " 99% 1:02:05 left");
  CHECK(bar_line("render", update, 10) == " 99%   ");
}

}  // namespace
}  // namespace test
