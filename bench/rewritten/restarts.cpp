#include "measurements.hpp"

#include <support/observer.hpp>
#include <unedited/shape_run.hpp>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <stdexcept>
#include <string>
#include <utility>

namespace bench {
namespace {

constexpr std::chrono::milliseconds usual_budget(16);

/// A shape that is so many times as long as usual, and whose kernel is compiled for these options.
unedited::shape_run long_run(const std::string& name, chunked::options& options, int times = 4) {
  const unedited::shape& listed = unedited::shape_named(name);
  unedited::shape_size size = listed.sizes.lengthy;
  size.n *= times;
  const unedited::shape_run quick(listed, listed.sizes.quick);
  chunked::options first = options;
  quick.declare(first.checkpoint);
  quick.job(first);
  unedited::shape_run run(listed, size);
  run.declare(options.checkpoint);
  return run;
}

/// The time left that is predicted at half-way over the real one, and the largest step.
figures time_left(const std::string& name, std::chrono::milliseconds budget, int times) {
  test::observer seen;
  chunked::options options = seen.options(budget);
  const unedited::shape_run run = long_run(name, options, times);
  seen.updates.clear();
  const chunked::report report = run.job(options);
  double largest_step = 0;
  double last = 0;
  for (const chunked::progress& update : seen.updates) {
    largest_step = std::max(largest_step, update.fraction - std::exchange(last, update.fraction));
  }
  const chunked::progress half = seen.half_way();
  return {{{"left/real", half.remaining / (report.elapsed - half.elapsed)},
           {"max_step", largest_step},
           {"slices", static_cast<double>(report.slices)}},
          {}};
}

/// A job's time with a path over that without, and what a save adds to it, and the size of its
/// file.
figures cost_of_checkpoint(const std::string& name) {
  chunked::options without = test::quiet(usual_budget);
  const unedited::shape_run plain = long_run(name, without);
  const chunked::duration usual = plain.job(without).elapsed;

  chunked::options options = test::quiet(usual_budget);
  options.checkpoint.path = std::filesystem::temp_directory_path() / "chunked-rewritten-benchmark";
  const unedited::shape_run run = long_run(name, options);
  const chunked::duration unsaved = run.job(options).elapsed;
  run.clear();
  // The job's one save falls in its last half.
  options.checkpoint.every = 0.6 * unsaved;
  const chunked::duration saved = run.job(options).elapsed;

  run.clear();
  chunked::options cancelling = test::quiet(usual_budget);
  cancelling.checkpoint = options.checkpoint;
  test::cancel_after(cancelling, 2);
  run.job(cancelling);
  const std::uintmax_t bytes = std::filesystem::file_size(options.checkpoint.path);
  if (!run.job(options).restored || run.result() != plain.result())
    throw std::runtime_error("the restored job differs");
  return {{{"time", unsaved / usual},
           {"save_ms", (saved - unsaved).count() * 1e3},
           {"file_MB", static_cast<double>(bytes) * 1e-6}},
          {}};
}

}  // namespace

std::vector<measurement> restart_measurements() {
  std::vector<measurement> all;
  for (const std::string name :
       {"tiny_body", "grid_stride", "every_thread", "leader_loop", "matrix_tiles", "pass_round"}) {
    all.push_back(
        {"time_left/" + name + "@16", [name] { return time_left(name, usual_budget, 4); }});
    // Its count would overflow.
    if (name == "grid_stride") continue;
    all.push_back({"time_left/" + name + "@100",
                   [name] { return time_left(name, std::chrono::milliseconds(100), 20); }});
  }
  for (const std::string name : {"carried_product", "product_across_barrier", "register_limit",
                                 "shuffles", "cub_sort", "nested_divergent", "large_tile"}) {
    all.push_back(
        {"time_left/" + name + "@16", [name] { return time_left(name, usual_budget, 4); }});
  }
  for (const std::string name : {"tiny_body", "matrix_tiles", "shuffles"}) {
    all.push_back({"checkpoint/" + name, [name] { return cost_of_checkpoint(name); }});
  }
  return all;
}

}  // namespace bench
