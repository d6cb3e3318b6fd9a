#include "table.hpp"

#include "measure.hpp"
#include "tiny_job.hpp"

#include <algorithm>
#include <ostream>

namespace bench {
namespace {

/// The row of one workload at one budget.
class row_maker {
 public:
  row_maker(const samples& runs, const workload_entry& entry, std::size_t budget)
      : runs_(&runs), entry_(&entry), budget_(budget) {
    for (const std::string& way : entry.ways) {
      if (time_of(way) != 0 && (best_edit_.empty() || time_of(way) < time_of(best_edit_)))
        best_edit_ = way;
    }
  }

  [[nodiscard]] bool was_measured() const {
    return !best_edit_.empty() || time_of(rewritten_names[0]) != 0 ||
           time_of(rewritten_names[1]) != 0;
  }

  [[nodiscard]] table_row cells(bool is_simulated) const {
    const std::string single = single_launch_name(entry_->name);
    table_row row{entry_->name, std::to_string(budgets_ms.at(budget_)),
                  runs_->text(single, "ms", 1)};
    std::vector<std::string> methods = entry_->ways;
    methods.resize(2);
    methods.insert(methods.begin(), rewritten_names.begin(), rewritten_names.end());
    methods.insert(methods.end(), baseline_names.begin(), baseline_names.end());
    double spread = 0;
    for (const std::string& method : methods) {
      row.push_back(time_and_longest(method));
      spread = std::max(spread, figure_of(method, "time_ratio").spread);
    }
    row.insert(row.end(),
               {entry_->aims ? fixed(entry_->aims->at(budget_), 3) : "", missed_by_edit()});
    if (is_simulated) return row;
    row.insert(row.end(),
               {fixed(spread, 3), of_both("host_cpu", 1, 100), of_both("wait_ms", 2),
                runs_->text(single, "wait_ms", 2), of_both("cancel_ms", 2),
                of_both("device_MiB", 0), runs_->text(name_of(best_edit_), "added_registers", 0)});
    return row;
  }

 private:
  [[nodiscard]] std::string name_of(const std::string& method) const {
    return benchmark_name(entry_->name, budgets_ms.at(budget_), method);
  }
  [[nodiscard]] figure figure_of(const std::string& method, const char* counter) const {
    return runs_->find(name_of(method), counter).value_or(figure{});
  }
  /// 0 if it was not measured.
  [[nodiscard]] double time_of(const std::string& method) const {
    return figure_of(method, "time_ratio").median;
  }

  [[nodiscard]] std::string time_and_longest(const std::string& method) const {
    return time_of(method) != 0 ? fixed(time_of(method), 3) + " / " +
                                      fixed(figure_of(method, "longest_ratio").most, 2)
                                : "";
  }

  [[nodiscard]] std::string of_both(const char* counter, int decimals, double scale = 1) const {
    return runs_->text(name_of(rewritten_names[0]), counter, decimals, scale) + " / " +
           runs_->text(name_of(best_edit_), counter, decimals, scale);
  }

  [[nodiscard]] std::string missed_by_edit() const {
    const double time = time_of(best_edit_);
    const auto is_better = [&](const char* rule) {
      return time_of(rule) != 0 && time_of(rule) < time * 0.99 &&
             figure_of(rule, "longest_ratio").most <= 1;
    };
    std::string missed;
    if (entry_->aims && time > entry_->aims->at(budget_)) missed += 'T';
    if (figure_of(best_edit_, "longest_ratio").most > longest_launch_targets.at(budget_))
      missed += 'L';
    if (figure_of(best_edit_, "host_cpu").median > host_cpu_targets.at(budget_)) missed += 'C';
    // The first baseline knows the whole job beforehand, and does not adapt.
    if (budgets_ms.at(budget_) >= 16 &&
        std::any_of(baseline_names.begin() + 1, baseline_names.end(), is_better))
      missed += 'B';
    return missed;
  }

  const samples* runs_;
  const workload_entry* entry_;
  std::size_t budget_;
  std::string best_edit_;
};

constexpr const char* legend = R"(
Each method's cell is its time over one launch's / its longest launch over the budget. Times are the
host's, with no profiler, and medians of the repetitions. Launches and waits come from another run,
under CUPTI, and the longest launch is the worst. The cells of CPU, Wait, Cancel and MiB are for the
unedited kernel / for the faster edit.

- every_loop, outer_loops: the unedited kernel as a job, with that suspend_in.
- slice, by block: an edit with slice, whose loop the block paces. For cuBLAS, for_each_range.
- compact, per warp: an edit with compact_slice, or for a loop with per_warp().
- Best fixed, Tune once, 10% steps, Running mean: the splits by hand of baselines.hpp. They go by
  waves, iterations or panels, whichever is fastest, and spin while they wait.
- Edit misses: the faster edit misses its target for T, the time; L, the longest launch; or C, the
  host's CPU. B means that a rule which adapts kept the budget and was over 1% faster.
- Spread: the largest time ratio less the smallest, for the method where that is most.
- CPU: the process's share of one core during the job.
- Wait: the longest that one block took on a stream of high priority, launched every 7 ms.
- Cancel: from cancel() on another thread, at 10% to 50% of the job, until the call returns.
- MiB: the device memory that the job takes.
- Edit's registers: those that it adds for each thread.

)";

}  // namespace

void print_full_table(std::ostream& out, machine& device, const samples& runs) {
  std::vector<table_row> rows{{"Workload", "Budget, ms", "One launch, ms", "every_loop",
                               "outer_loops", "slice, by block", "compact, per warp", "Best fixed",
                               "Tune once", "10% steps", "Running mean", "Edit's target",
                               "Edit misses"}};
  if (!device.is_simulated()) {
    rows[0].insert(rows[0].end(), {"Spread", "CPU, %", "Wait, ms", "Wait beside one launch, ms",
                                   "Cancel, ms", "MiB", "Edit's registers"});
  }
  for (const workload_entry& entry : device.workloads()) {
    for (std::size_t budget = 0; budget < budgets_ms.size(); ++budget) {
      const row_maker row(runs, entry, budget);
      if (row.was_measured()) rows.push_back(row.cells(device.is_simulated()));
    }
  }
  out << device.description() << '\n' << legend;
  print_markdown(out, rows);
  if (const std::optional<figure> extra = runs.find(tiny_job_name, "extra_us")) {
    out << "\nA tiny job of an edited kernel takes " << fixed(extra->median, 1) << " us (spread "
        << fixed(extra->spread, 1) << ", target 15) more than a plain launch and sync of "
        << runs.text(tiny_job_name, "plain_us", 1) << " us.\n";
  }
}

}  // namespace bench
