#pragma once

#include "workload.hpp"

#include <benchmark/benchmark.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace bench {

/// Prints all runs as one Markdown table, with a row for each workload and budget.
class table_reporter final : public benchmark::BenchmarkReporter {
 public:
  explicit table_reporter(machine& device) : device_(&device) {}

  bool ReportContext(const Context& /*context*/) override { return true; }
  void ReportRuns(const std::vector<Run>& runs) override;
  void Finalize() override;

  [[nodiscard]] bool has_failed() const { return status_failed; }

 private:
  using row = std::vector<std::string>;

  struct figure {
    double median;
    double most;
    double spread;  ///< The largest less the smallest.
  };

  [[nodiscard]] std::optional<figure> find(const std::string& name, const char* counter) const;
  [[nodiscard]] std::string text(const std::string& name, const char* counter, int decimals,
                                 double scale = 1) const;
  [[nodiscard]] std::string time_and_longest(const std::string& name) const;
  [[nodiscard]] std::string missed_targets(const workload_entry& entry, std::size_t budget,
                                           const std::string& way) const;
  [[nodiscard]] std::optional<row> row_for(const workload_entry& entry, std::size_t budget) const;

  machine* device_;
  /// By benchmark and counter, the value of each repetition.
  std::map<std::string, std::map<std::string, std::vector<double>>> samples_;
  std::string running_;
  bool status_failed{};
};

}  // namespace bench
