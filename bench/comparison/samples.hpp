#pragma once

#include <algorithm>
#include <cstddef>
#include <iomanip>
#include <map>
#include <optional>
#include <ostream>
#include <sstream>
#include <string>
#include <vector>

// The figures of all runs, and what the tables of them share.

namespace bench {

inline std::string fixed(double value, int decimals) {
  std::ostringstream out;
  out << std::fixed << std::setprecision(decimals) << value;
  return out.str();
}

using table_row = std::vector<std::string>;

inline void print_markdown(std::ostream& out, std::vector<table_row> rows) {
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

struct figure {
  double median;
  double most;
  double spread;  ///< The largest less the smallest.
};

class samples {
 public:
  void add(const std::string& benchmark, const std::string& counter, double value) {
    values_[benchmark][counter].push_back(value);
  }

  [[nodiscard]] std::optional<figure> find(const std::string& benchmark,
                                           const char* counter) const {
    const auto found = values_.find(benchmark);
    if (found == values_.end() || found->second.count(counter) == 0) return std::nullopt;
    std::vector<double> values = found->second.at(counter);
    std::sort(values.begin(), values.end());
    return figure{(values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2, values.back(),
                  values.back() - values.front()};
  }

  /// Empty if it was not measured.
  [[nodiscard]] std::string text(const std::string& benchmark, const char* counter, int decimals,
                                 double scale = 1) const {
    const std::optional<figure> found = find(benchmark, counter);
    return found ? fixed(found->median * scale, decimals) : "";
  }

 private:
  /// By benchmark and counter, the value of each repetition.
  std::map<std::string, std::map<std::string, std::vector<double>>> values_;
};

}  // namespace bench
