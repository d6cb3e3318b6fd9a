#include "measure.hpp"
#include "table.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <ostream>
#include <string>
#include <utility>
#include <vector>

namespace bench {
namespace {

// At 100 ms, and for each of rewritten_names.
constexpr std::array<double, 2> mean_targets{1.03, 1.01};
constexpr std::array<double, 2> worst_targets{1.15, 1.08};

/// A figure of each of some workloads.
struct series {
  void add(const std::string& name, const std::optional<double>& value) {
    if (!value) return;
    if (count++ == 0 || *value > most) {
      most = *value;
      worst = name;
    }
    log_sum += std::log(*value);
  }

  int count{};
  double log_sum{};
  double most{};
  std::string worst;
};

class summary {
 public:
  summary(std::vector<workload_entry> entries, const samples& runs)
      : entries_(std::move(entries)), runs_(&runs) {}

  void add_budget(int budget_ms, double allowance) {
    budget_ms_ = budget_ms;
    for (std::size_t loops = 0; loops < rewritten_names.size(); ++loops) {
      const std::string method = rewritten_names.at(loops);
      const series times = of_kind(kernel_kind::loops, method);
      if (times.count == 0) continue;
      add_row(method + ": geometric mean of kernels with loops",
              std::exp(times.log_sum / times.count), mean_targets.at(loops) + allowance,
              std::to_string(times.count) + " kernels");
      add_worst(method + ": the worst of them", times, worst_targets.at(loops) + allowance);
    }
    add_worst("Blocks of 50 us", of_kind(kernel_kind::blocks_50us, rewritten_names[0]),
              1.005 + allowance);
    add_worst("Blocks of 4 us", of_kind(kernel_kind::blocks_4us, rewritten_names[0]),
              1.03 + allowance);

    series over_edit;
    series longest;
    series cpu;
    for (const workload_entry& entry : entries_) {
      const std::optional<double> time = median(entry, rewritten_names[0], "time_ratio");
      if (!time) continue;
      for (const std::string& way : entry.ways) {
        if (const std::optional<double> edited = median(entry, way, "time_ratio"))
          over_edit.add(entry.name, *time / *edited);
      }
      longest.add(
          entry.name,
          runs_->find(benchmark_name(entry.name, budget_ms, rewritten_names[0]), "longest_ratio")
              .value_or(figure{})
              .most);
      // A thread stays awake for a brief job, as it does in a plain sync.
      if (runs_->find(single_launch_name(entry.name), "ms").value_or(figure{}).median >= budget_ms)
        cpu.add(entry.name, median(entry, rewritten_names[0], "host_cpu"));
    }
    add_worst("every_loop over the faster edit: the worst", over_edit, 1.02);
    add_worst("The longest launch over the budget", longest, 1);
    if (budget_ms == budgets_ms[0])
      add_worst("The host's share of a core, in jobs over a budget long", cpu, 0.01);
  }

  void print(std::ostream& out) const {
    if (rows_.size() > 1) print_markdown(out, rows_);
  }

 private:
  [[nodiscard]] std::optional<double> median(const workload_entry& entry, const std::string& method,
                                             const char* counter) const {
    const std::optional<figure> found =
        runs_->find(benchmark_name(entry.name, budget_ms_, method), counter);
    return found ? std::optional(found->median) : std::nullopt;
  }

  [[nodiscard]] series of_kind(kernel_kind kind, const std::string& method) const {
    series times;
    for (const workload_entry& entry : entries_) {
      if (entry.kind == kind) times.add(entry.name, median(entry, method, "time_ratio"));
    }
    return times;
  }

  void add_worst(const std::string& what, const series& figures, double target) {
    if (figures.count != 0) add_row(what, figures.most, target, figures.worst);
  }

  void add_row(const std::string& what, double value, double target, const std::string& of) {
    rows_.push_back({what, std::to_string(budget_ms_), fixed(value, 3), fixed(target, 3),
                     value > target ? "missed" : "", of});
  }

  std::vector<workload_entry> entries_;
  const samples* runs_;
  int budget_ms_{};
  std::vector<table_row> rows_{
      {"Rewritten kernels", "Budget, ms", "Measured", "Target", "Result", "Of"}};
};

}  // namespace

void print_summary(std::ostream& out, machine& device, const samples& runs) {
  summary rows(device.workloads(), runs);
  rows.add_budget(budgets_ms[0], 0);
  rows.add_budget(budgets_ms[1], 0.02);
  rows.print(out);
}

}  // namespace bench
