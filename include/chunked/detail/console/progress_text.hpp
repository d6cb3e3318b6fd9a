#pragma once

#include <chunked/duration.hpp>
#include <chunked/report.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>

namespace chunked::detail {

inline bool is_last_update(const progress& update) { return update.remaining == duration::zero(); }

/// As a clock shows it: 0:07, 12:00 or 3:05:00.
inline std::string clock_text(double whole_seconds) {
  if (std::isnan(whole_seconds) || whole_seconds < 0 || whole_seconds >= 1000 * 3600) return "?";
  const auto seconds = static_cast<unsigned>(whole_seconds);
  const auto two_digits = [](unsigned value) { return std::to_string(100 + value % 60).substr(1); };
  return seconds < 3600 ? std::to_string(seconds / 60) + ':' + two_digits(seconds)
                        : std::to_string(seconds / 3600) + ':' + two_digits(seconds / 60) + ':' +
                              two_digits(seconds);
}

/// Whether the job can tell nothing but how long it has run.
inline bool is_unknown(const progress& update) {
  return update.fraction <= 0 && std::isinf(update.remaining.count());
}

inline std::string time_text(const progress& update) {
  if (std::isinf(update.remaining.count())) {
    return clock_text(std::floor(update.elapsed.count())) + " elapsed";
  }
  if (!is_last_update(update)) return clock_text(std::ceil(update.remaining.count())) + " left";
  return (update.fraction < 1 ? "stopped at " : "done in ") +
         clock_text(std::round(update.elapsed.count()));
}

/// Rounds down, so that only a finished job shows all of `whole`.
inline std::size_t finished_part(const progress& update, std::size_t whole) {
  const double fraction = update.fraction > 0 ? (std::min)(update.fraction, 1.0) : 0;
  return static_cast<std::size_t>(fraction * static_cast<double>(whole));
}

inline std::string percent_text(const progress& update) {
  return std::to_string(finished_part(update, 100)) + '%';
}

inline std::string log_line(const std::string& label, const progress& update) {
  return (label.empty() ? "" : label + ": ") +
         (is_unknown(update) ? "" : percent_text(update) + ", ") + time_text(update);
}

/// At most `bytes` of UTF-8 text, which take no more columns than that.
inline std::string shortened(const std::string& text, std::size_t bytes) {
  if (text.size() <= bytes) return text;
  while (bytes > 0 && (static_cast<unsigned char>(text[bytes]) & 0xC0U) == 0x80U) --bytes;
  return text.substr(0, bytes);
}

/// A line that fits in `line_width`, and has the same length for every update. Where room is short,
/// the bar goes first, then the label, then the time.
inline std::string bar_line(const std::string& label, const progress& update,
                            std::size_t line_width) {
  constexpr std::size_t figures_width = sizeof("100% stopped at 0:00:00") - 1;
  constexpr std::size_t usual_figures_width = sizeof("100% done in 0:00") - 1;
  constexpr std::size_t frame_width = sizeof("[] ") - 1;
  constexpr std::size_t fewest_cells = 8;
  constexpr std::size_t most_cells = 50;
  // A terminal echoes Ctrl-C as ^C, and may wrap as soon as its last column is written.
  const std::size_t width =
      line_width > 7 ? line_width - 3 : (std::min<std::size_t>)(line_width, 4);

  const std::size_t figures_room = width < 2 * figures_width ? usual_figures_width : figures_width;
  const std::size_t room = width - (std::min)(width, figures_room);
  std::string line = shortened(label, room > 0 ? room - 1 : 0);
  if (!line.empty()) line += ' ';
  const std::size_t label_size = line.size();
  if (room >= line.size() + frame_width + fewest_cells) {
    const std::size_t cells = (std::min)(room - line.size() - frame_width, most_cells);
    const std::size_t filled = finished_part(update, cells);
    line += '[' + std::string(filled, '#') + std::string(cells - filled, '.') + "] ";
  }
  const std::size_t length = (std::min)(width, line.size() + figures_width);
  std::string time = time_text(update);
  if (is_unknown(update)) {
    line.resize(label_size);
  } else {
    const std::string percent = percent_text(update);
    line += std::string(4 - percent.size(), ' ') + percent;
    time.insert(0, 1, ' ');
  }
  if (line.size() + time.size() <= length) line += time;
  line.resize(length, ' ');
  return line;
}

}  // namespace chunked::detail
