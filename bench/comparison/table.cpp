#include "table.hpp"

#include "measure.hpp"
#include "tiny_job.hpp"

#include <algorithm>
#include <iomanip>
#include <ostream>
#include <sstream>

namespace bench {
namespace {

std::string fixed(double value, int decimals) {
  std::ostringstream out;
  out << std::fixed << std::setprecision(decimals) << value;
  return out.str();
}

void print_markdown(std::ostream& out, std::vector<std::vector<std::string>> rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < widths.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  auto& rule = *rows.emplace(rows.begin() + 1);
  for (const std::size_t width : widths) rule.emplace_back(width, '-');
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < widths.size(); ++i) {
      out << "| " << row[i] << std::string(widths[i] - row[i].size() + 1, ' ');
    }
    out << "|\n";
  }
}

}  // namespace

void table_reporter::ReportRuns(const std::vector<Run>& runs) {
  for (const Run& run : runs) {
    if (run.run_type != Run::RT_Iteration) continue;
    const std::string& name = run.run_name.function_name;
    if (const std::string work = name.substr(0, name.find('/')); work != running_) {
      GetErrorStream() << "Measuring " << (running_ = work) << '\n';
    }
    if (const auto wrong = run.counters.find("wrong_result");
        wrong != run.counters.end() && wrong->second != 0) {
      GetErrorStream() << name << " did not give the result of one launch.\n";
      status_failed = true;
    }
    samples_[name]["ms"].push_back(run.real_accumulated_time * 1e3);
    for (const auto& [counter, value] : run.counters) samples_[name][counter].push_back(value);
  }
}

std::optional<table_reporter::figure> table_reporter::find(const std::string& name,
                                                           const char* counter) const {
  const auto benchmark = samples_.find(name);
  if (benchmark == samples_.end() || benchmark->second.count(counter) == 0) return std::nullopt;
  std::vector<double> values = benchmark->second.at(counter);
  std::sort(values.begin(), values.end());
  return figure{(values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2, values.back(),
                values.back() - values.front()};
}

std::string table_reporter::text(const std::string& name, const char* counter, int decimals,
                                 double scale) const {
  const std::optional<figure> found = find(name, counter);
  return found ? fixed(found->median * scale, decimals) : "";
}

std::string table_reporter::time_and_longest(const std::string& name) const {
  const std::optional<figure> longest = find(name, "longest_ratio");
  return longest ? text(name, "time_ratio", 3) + " / " + fixed(longest->most, 2) : "";
}

std::string table_reporter::missed_targets(const workload_entry& entry, std::size_t budget,
                                           const std::string& way) const {
  const auto figure_of = [&](const std::string& method, const char* counter) {
    return find(benchmark_name(entry.name, budgets_ms.at(budget), method), counter)
        .value_or(figure{});
  };
  const double time = figure_of(way, "time_ratio").median;
  const auto is_better = [&](const char* rule) {
    const double own = figure_of(rule, "time_ratio").median;
    return own != 0 && own < time * 0.99 && figure_of(rule, "longest_ratio").most <= 1;
  };
  std::string missed;
  if (entry.aims && time > entry.aims->at(budget)) missed += 'T';
  if (figure_of(way, "longest_ratio").most > longest_launch_targets.at(budget)) missed += 'L';
  if (figure_of(way, "host_cpu").median > host_cpu_targets.at(budget)) missed += 'C';
  // The first baseline knows the whole job beforehand, and does not adapt.
  if (budgets_ms.at(budget) >= 16 &&
      std::any_of(baseline_names.begin() + 1, baseline_names.end(), is_better)) {
    missed += 'B';
  }
  return missed;
}

std::optional<table_reporter::row> table_reporter::row_for(const workload_entry& entry,
                                                           std::size_t budget) const {
  const auto name_of = [&](const std::string& method) {
    return benchmark_name(entry.name, budgets_ms.at(budget), method);
  };
  std::string best_way;
  double best_time = 0;
  for (const std::string& way : entry.ways) {
    const std::optional<figure> time = find(name_of(way), "time_ratio");
    if (time && (best_way.empty() || time->median < best_time)) {
      best_way = way;
      best_time = time->median;
    }
  }
  if (best_way.empty()) return std::nullopt;

  const std::string best = name_of(best_way);
  const std::string single = single_launch_name(entry.name);
  row cells{entry.name, std::to_string(budgets_ms.at(budget)), text(single, "ms", 1),
            entry.aims ? fixed(entry.aims->at(budget), 3) : "",
            missed_targets(entry, budget, best_way)};
  std::vector<std::string> methods = entry.ways;
  methods.resize(2);
  methods.insert(methods.end(), baseline_names.begin(), baseline_names.end());
  double spread = 0;
  for (const std::string& method : methods) {
    const std::string cell = time_and_longest(name_of(method));
    cells.push_back(method == best_way ? "**" + cell + "**" : cell);
    spread = std::max(spread, find(name_of(method), "time_ratio").value_or(figure{}).spread);
  }
  if (device_->is_simulated()) return cells;
  cells.insert(
      cells.end(),
      {fixed(find(best, "time_ratio").value_or(figure{}).spread, 3) + " / " + fixed(spread, 3),
       text(best, "host_cpu", 1, 100),
       text(best, "wait_ms", 2) + " / " + text(single, "wait_ms", 2), text(best, "cancel_ms", 2),
       text(best, "added_registers", 0), text(best, "device_MiB", 0)});
  return cells;
}

void table_reporter::Finalize() {
  std::vector<row> rows{{"Workload", "Budget, ms", "One launch, ms", "Target", "Missed",
                         "slice, by block", "compact, per warp", "Best fixed", "Tune once",
                         "10% steps", "Running mean"}};
  if (!device_->is_simulated()) {
    rows[0].insert(rows[0].end(),
                   {"Spread", "CPU, %", "Wait, ms", "Cancel, ms", "Registers", "MiB"});
  }
  for (const workload_entry& entry : device_->workloads()) {
    for (std::size_t budget = 0; budget < budgets_ms.size(); ++budget) {
      if (const std::optional<row> cells = row_for(entry, budget)) rows.push_back(*cells);
    }
  }
  std::ostream& out = GetOutputStream();
  out << '\n'
      << device_->description() << '\n'
      << "Each method's cell is its time over one launch's / its longest launch over the budget. "
         "docs/benchmarks.md explains the columns.\n\n";
  print_markdown(out, rows);
  if (const std::optional<figure> extra = find(tiny_job_name, "extra_us")) {
    out << "\nA tiny job takes " << fixed(extra->median, 1) << " us (spread "
        << fixed(extra->spread, 1) << ", target 15) more than a plain launch and sync of "
        << text(tiny_job_name, "plain_us", 1) << " us.\n";
  }
}

}  // namespace bench
