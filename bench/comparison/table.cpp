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
      GetErrorStream() << "Measuring " << (running_ = work) << std::endl;
    }
    if (const auto wrong = run.counters.find("wrong_result");
        wrong != run.counters.end() && wrong->second != 0) {
      GetErrorStream() << name << " did not give the result of one launch." << std::endl;
      has_failed_ = true;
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
  return figure{(values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2,
                values.back() - values.front()};
}

std::string table_reporter::text(const std::string& name, const char* counter, int decimals,
                                 double scale) const {
  const std::optional<figure> found = find(name, counter);
  return found ? fixed(found->median * scale, decimals) : "";
}

std::string table_reporter::time_and_longest(const std::string& name) const {
  const std::string time = text(name, "time_ratio", 3);
  return time.empty() ? "" : time + " / " + text(name, "longest_ratio", 2);
}

std::optional<table_reporter::row> table_reporter::row_for(const workload_entry& entry,
                                                           std::size_t budget) const {
  const auto name_of = [&](const std::string& method) {
    return benchmark_name(entry.name, budgets_ms.at(budget), method);
  };
  std::string best;
  double best_time = 0;
  for (const std::string& way : entry.ways) {
    const std::optional<figure> time = find(name_of(way), "time_ratio");
    if (time && (best.empty() || time->median < best_time)) {
      best = name_of(way);
      best_time = time->median;
    }
  }
  if (best.empty()) return std::nullopt;

  const std::string single = single_launch_name(entry.name);
  row cells{entry.name, std::to_string(budgets_ms.at(budget)), text(single, "ms", 1), ""};
  if (entry.aims) {
    const double aim = entry.aims->at(budget);
    cells.back() = fixed(aim, 3) + (best_time > aim ? " missed" : "");
  }
  std::vector<std::string> methods = entry.ways;
  methods.resize(2);
  methods.insert(methods.end(), baseline_names.begin(), baseline_names.end());
  double spread = 0;
  for (const std::string& method : methods) {
    cells.push_back(time_and_longest(name_of(method)));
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
  std::vector<row> rows{{"Workload", "Budget, ms", "One launch, ms", "Target", "slice, by block",
                         "compact, per warp", "Best fixed", "Tune once", "10% steps",
                         "Running mean"}};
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
