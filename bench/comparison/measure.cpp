#include "measure.hpp"

#include "baselines.hpp"

#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>
#include <ctime>
#include <map>
#include <numeric>
#include <thread>

namespace bench {
namespace {

using job = std::function<void()>;
using sliced_job = std::function<chunked::report(const chunked::options&)>;

chunked::options options_for(duration budget) {
  return {budget, {}, [](const chunked::warning&) {}};
}

std::string list_microseconds(const std::vector<duration>& times) {
  std::string text;
  for (const duration time : times) {
    text += std::to_string(std::chrono::round<std::chrono::microseconds>(time).count()) + " ";
  }
  return text;
}

/// The measurements of one workload, on a device that nothing else has used.
class trial_bench {
 public:
  trial_bench(machine& device, const workload_entry& entry)
      : device_(&device), name_(entry.name), work_(entry.make()) {
    work_->clear_result();
    run_whole();
    work_->expect_result();
    time_whole();

    // These also load their kernels.
    for (std::size_t way = 0; way < entry.ways.size(); ++way) {
      registers_.push_back(work_->added_registers(way));
    }
    const std::size_t before = device.used_bytes();
    for (std::size_t way = 0; way < entry.ways.size(); ++way) {
      warm_up(edited(way));
      if (way == 0) added_bytes_ = device.used_bytes() - before;
    }
  }

  [[nodiscard]] const std::string& name() const { return name_; }

  void measure_single(benchmark::State& state) {
    state.SetIterationTime(whole_.count());
    report_observation(state, observe_once(single_launch, [this] { run_whole(); }), whole_);
  }

  void measure_edited(benchmark::State& state, std::size_t way, duration budget) {
    measure_sliced(state, edited(way), budget);
    if (device_->is_simulated()) return;
    state.counters["added_registers"] = registers_[way];
    state.counters["device_MiB"] = static_cast<double>(added_bytes_) / (1 << 20);
  }

  void measure_rewritten(benchmark::State& state, chunked::suspend_in loops, duration budget) {
    const sliced_job run = [&](chunked::options options) {
      options.suspend_in = loops;
      return work_->run_rewritten(options);
    };
    if (rewritten_bytes_.count(loops) == 0) {
      chunked::free_idle_memory();
      const std::size_t before = device_->used_bytes();
      warm_up(run);
      rewritten_bytes_[loops] = device_->used_bytes() - before;
    }
    measure_sliced(state, run, budget);
    state.counters["device_MiB"] = static_cast<double>(rewritten_bytes_[loops]) / (1 << 20);
  }

  /// `key` tells the benchmark from the others, and `rule` is a place in baseline_names.
  void measure_baseline(benchmark::State& state, const std::string& key, std::size_t rule,
                        duration budget) {
    turn_to(budget);
    job& run = baselines_[key];
    if (!run) run = prepare_baseline(rule, budget);
    report_time(state, run);
    report_observation(state, observe_once(key, run), budget);
  }

 private:
  /// A split by hand, and its best fixed size.
  struct swept_split {
    split way;
    std::uint64_t size;
    chunk_trial trial;
  };

  sliced_job edited(std::size_t way) {
    return [this, way](const chunked::options& options) { return work_->run_sliced(way, options); };
  }

  void measure_sliced(benchmark::State& state, const sliced_job& sliced, duration budget) {
    turn_to(budget);
    const chunked::options options = options_for(budget);
    const job run = [&] { sliced(options); };
    report_time(state, run);
    report_observation(state, observe(run), budget);
    if (device_->is_simulated()) return;
    if (const auto latency = time_cancel(sliced, budget))
      state.counters["cancel_ms"] = latency->count() * 1e3;
  }

  /// The single launch is timed again for each budget, since a GPU's clocks drift.
  void turn_to(duration budget) {
    if (budget == budget_) return;
    if (budget_) time_whole();
    budget_ = budget;
    best_split_.reset();
  }

  void time_whole() {
    std::array<duration, 3> times{};
    for (duration& took : times) {
      work_->clear_result();
      took = time([this] { run_whole(); });
    }
    std::sort(times.begin(), times.end());
    whole_ = times[1];
  }

  void run_whole() {
    work_->queue_whole();
    device_->wait();
  }

  /// It also compiles a rewritten kernel.
  void warm_up(const sliced_job& run) {
    chunked::options options = options_for(std::chrono::milliseconds(16));
    options.on_progress = [&](const chunked::progress&) { options.control.cancel(); };
    work_->clear_result();
    run(options);
  }

  duration time(const job& run) {
    const duration start = device_->now();
    run();
    return device_->now() - start;
  }

  /// Some kernels end only if their output starts as zeros.
  observation observe(const job& run) {
    work_->clear_result();
    return device_->observe(run);
  }

  const observation& observe_once(const std::string& key, const job& run) {
    if (observed_.count(key) == 0) observed_[key] = observe(run);
    return observed_[key];
  }

  /// A size that is fixed needs no wait between launches.
  void run_fixed(const split& way, std::uint64_t size) {
    run_in_chunks(way.steps, size, [&](std::uint64_t begin, std::uint64_t end) {
      way.queue(begin, end);
      return duration::zero();
    });
    device_->wait();
  }

  swept_split sweep(const split& way, duration budget) {
    // This loads the kernel.
    way.queue(0, 1);
    device_->wait();
    std::map<std::uint64_t, chunk_trial> trials;
    const std::uint64_t best =
        sweep_chunk_sizes(way.steps, budget, whole_, [&](std::uint64_t size) {
          const launch_times seen = device_->observe([&] { run_fixed(way, size); }).times;
          return trials[size] = {seen.span, seen.longest};
        });
    return {way, best, trials.at(best)};
  }

  /// The fastest that keeps the budget, or else the first.
  swept_split find_best_split(duration budget) {
    const std::vector<split> ways = work_->splits();
    swept_split best = sweep(ways.front(), budget);
    for (std::size_t i = 1; i < ways.size(); ++i) {
      if (whole_ / ways[i].steps > budget) continue;
      const swept_split next = sweep(ways[i], budget);
      if (next.trial.longest > budget) continue;
      if (best.trial.longest > budget || next.trial.time < best.trial.time) best = next;
    }
    return best;
  }

  /// Tuning and sweeping happen here, and so cost the baselines nothing.
  job prepare_baseline(std::size_t rule, duration budget) {
    if (!best_split_) best_split_ = find_best_split(budget);
    const split way = best_split_->way;
    const timed_launch launch = [this, way](std::uint64_t begin, std::uint64_t end) {
      return time([&] {
        way.queue(begin, end);
        device_->wait();
      });
    };
    if (rule == 2) return [=] { run_by_tenths(way.steps, budget, launch); };
    if (rule == 3) return [=] { run_by_mean(way.steps, budget, launch); };
    const std::uint64_t size = rule == 0 ? best_split_->size : tune_once(way.steps, budget, launch);
    return [this, way, size] { run_fixed(way, size); };
  }

  /// With nothing else running, since a profiler slows the host's calls.
  void report_time(benchmark::State& state, const job& run) {
    work_->clear_result();
    const std::clock_t ticks = std::clock();
    const duration took = time(run);
    const double cpu = static_cast<double>(std::clock() - ticks) / CLOCKS_PER_SEC;
    state.counters["wrong_result"] = work_->has_expected_result() ? 0 : 1;
    state.SetIterationTime(took.count());
    state.counters["time_ratio"] = took / whole_;
    if (!device_->is_simulated()) state.counters["host_cpu"] = cpu / took.count();
  }

  static void report_observation(benchmark::State& state, const observation& seen,
                                 duration budget) {
    state.counters["longest_ratio"] = seen.times.longest / budget;
    const auto& launches = seen.times.launches;
    const duration idle =
        seen.times.span - std::accumulate(launches.begin(), launches.end(), duration{});
    state.counters["gap_us"] = idle.count() * 1e6 / static_cast<double>(launches.size());
    if (seen.longest_wait) state.counters["wait_ms"] = seen.longest_wait->count() * 1e3;
    state.SetLabel(list_microseconds(seen.times.launches));
  }

  /// From another thread, between a tenth and a half of the way through the job.
  std::optional<duration> time_cancel(const sliced_job& run, duration budget) {
    const chunked::options options = options_for(budget);
    const duration delay = whole_ * (0.1 + 0.04 * static_cast<double>(7 * cancels_++ % 11));
    duration cancelled{};
    work_->clear_result();
    std::thread other([&] {
      std::this_thread::sleep_for(delay);
      cancelled = device_->now();
      options.control.cancel();
    });
    const chunked::outcome outcome = run(options).outcome;
    const duration returned = device_->now();
    other.join();
    if (outcome != chunked::outcome::cancelled) return std::nullopt;
    return returned - cancelled;
  }

  machine* device_;
  std::string name_;
  std::unique_ptr<workload> work_;
  duration whole_{};
  std::vector<int> registers_;
  std::size_t added_bytes_{};
  std::map<chunked::suspend_in, std::size_t> rewritten_bytes_;
  std::map<std::string, job> baselines_;
  std::map<std::string, observation> observed_;
  std::optional<duration> budget_;
  std::optional<swept_split> best_split_;  ///< For that budget.
  unsigned cancels_{};
};

template <class Add>
void add_methods(const workload_entry& entry, int budget_ms, const Add& add) {
  const duration budget = std::chrono::milliseconds(budget_ms);
  for (std::size_t way = 0; way < entry.ways.size(); ++way) {
    if (entry.ways[way].empty()) continue;
    add(benchmark_name(entry.name, budget_ms, entry.ways[way]),
        [=](trial_bench& bench, benchmark::State& state) {
          bench.measure_edited(state, way, budget);
        });
  }
  for (std::size_t loops = 0;
       entry.kind != kernel_kind::not_rewritten && loops < rewritten_names.size(); ++loops) {
    add(benchmark_name(entry.name, budget_ms, rewritten_names.at(loops)),
        [=](trial_bench& bench, benchmark::State& state) {
          bench.measure_rewritten(state, static_cast<chunked::suspend_in>(loops), budget);
        });
  }
  for (std::size_t rule = 0; entry.has_baselines && rule < baseline_names.size(); ++rule) {
    const std::string name = benchmark_name(entry.name, budget_ms, baseline_names[rule]);
    add(name, [=](trial_bench& bench, benchmark::State& state) {
      bench.measure_baseline(state, name, rule, budget);
    });
  }
}

}  // namespace

void register_comparisons(machine& device) {
  const auto current = std::make_shared<std::optional<trial_bench>>();
  for (const workload_entry& entry : device.workloads()) {
    const auto add = [&](const std::string& name, const auto& measure) {
      const auto run = [=, &device](benchmark::State& state) {
        if (!*current || (*current)->name() != entry.name) {
          *current = std::nullopt;
          device.reset();
          current->emplace(device, entry);
        }
        for ([[maybe_unused]] auto iteration : state) measure(**current, state);
      };
      benchmark::RegisterBenchmark(name.c_str(), run)
          ->Iterations(1)
          ->UseManualTime()
          ->Unit(benchmark::kMillisecond);
    };
    add(single_launch_name(entry.name),
        [](trial_bench& bench, benchmark::State& state) { bench.measure_single(state); });
    for (std::size_t index = 0; index < entry.budgets; ++index)
      add_methods(entry, budgets_ms.at(index), add);
  }
}

}  // namespace bench
