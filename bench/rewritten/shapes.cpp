#include "measurements.hpp"

#include <launch_timer.hpp>
#include <unedited/shape_run.hpp>

#include <chrono>
#include <stdexcept>
#include <string>

namespace bench {
namespace {

chunked::options without_warnings(int budget_ms) {
  return {std::chrono::milliseconds(budget_ms), {}, [](const chunked::warning& /*warning*/) {}};
}

/// At each budget: the job's time over that of one launch, and its longest launch over the budget.
figures compare_shape(const unedited::shape& listed) {
  {
    // Loads and compiles the kernel.
    const unedited::shape_run quick(listed, listed.sizes.quick);
    quick.queue_plain();
    quick.clear();
    quick.job(without_warnings(16));
  }
  const unedited::shape_run run(listed, listed.sizes.lengthy);
  const launch_times single = time_launches([&] {
    run.queue_plain();
    example::check(cudaStreamSynchronize(nullptr), "the plain kernel failed");
  });
  const unedited::words expected = run.result();

  const bool may_overrun = listed.is(unedited::not_suspended) || listed.is(unedited::lockstep);
  figures found{{{"plain_ms", single.span.count() * 1e3}}, may_overrun ? "may overrun" : ""};
  for (const int budget_ms : {16, 100}) {
    const chunked::options options = without_warnings(budget_ms);
    const std::string budget = std::to_string(budget_ms);
    const auto check_result = [&] {
      const std::string wrong = unedited::differences(run.result(), expected);
      if (wrong.empty()) return;
      throw std::runtime_error(std::string("at ").append(budget).append(" ms, ").append(wrong));
    };
    run.clear();
    const launch_times sliced = time_launches([&] { run.job(options); });
    check_result();
    found.values["time@" + budget] = sliced.span / single.span;
    found.values["longest@" + budget] = sliced.longest / options.budget;

    run.clear();
    const chunked::report queued = run.queue(options).wait();
    check_result();
    found.values["q_time@" + budget] = queued.elapsed / single.span;
    found.values["q_long@" + budget] = queued.longest_slice / options.budget;
  }
  return found;
}

/// The longest of 20 launches, over the budget.
figures endless_inner_loop(unsigned blocks, unsigned threads) {
  const unedited::shape_run run(unedited::shape_named("stuck_inner_loop"), {blocks, threads, -1});
  chunked::options options = without_warnings(16);
  options.on_progress = [control = options.control](const chunked::progress& update) {
    if (update.slices >= 20) control.cancel();
  };
  const launch_times sliced = time_launches([&] { run.job(options); });
  return {{{"launches", static_cast<double>(sliced.launches.size())},
           {"longest@16", sliced.longest / options.budget}},
          {}};
}

}  // namespace

std::vector<measurement> shape_measurements() {
  std::vector<measurement> all{
      {"endless/one_warp", [] { return endless_inner_loop(1, 32); }},
      {"endless/full_device", [] { return endless_inner_loop(2112, 256); }}};
  for (const unedited::shape& listed : unedited::shapes) {
    all.push_back(
        {"shape/" + std::string(listed.name), [&listed] { return compare_shape(listed); }});
  }
  return all;
}

}  // namespace bench
