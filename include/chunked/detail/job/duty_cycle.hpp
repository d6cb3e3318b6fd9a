#pragma once

#include <chunked/detail/control/control_state.hpp>
#include <chunked/detail/text.hpp>
#include <chunked/duration.hpp>
#include <chunked/error.hpp>

#include <algorithm>
#include <cmath>

namespace chunked::detail {

/// Tells when the next slice may start, so that slices take a given share of the time.
class duty_cycle {
 public:
  explicit duty_cycle(double share) : share_(share) {
    if (std::isnan(share) || share <= 0 || share > 1) {
      throw error(failure::misuse, "options.duty_cycle is " + to_text(share) +
                                       ", but it is the share of the time that the job may run: "
                                       "above 0 and at most 1, such as 0.5.");
    }
  }

  [[nodiscard]] bool rests() const { return share_ < 1; }

  /// The time of the next start, after a slice that was due at `due` and has just ended.
  [[nodiscard]] duration next_start(duration due, duration now, duration slice) const {
    const duration began = now - slice;
    return (began - due <= longest_oversleep ? due : began - forgiven_delay) + slice / share_;
  }

  /// The time of a job's first start, after a slice that may have had another share.
  [[nodiscard]] duration first_start(const pending_rest& rest) const {
    return (std::min)(rest.until, rest.since + rest.slice / share_ - rest.slice);
  }

 private:
  /// A sleep on Windows ends on a tick of 15.6 ms, which may be the second after its time. A start
  /// that is late by no more than this is made up for by the next rests.
  static constexpr duration longest_oversleep{35e-3};
  /// A longer delay is a pause, of which only the time to wake and launch comes off the next rest.
  static constexpr duration forgiven_delay{2e-3};

  double share_;
};

}  // namespace chunked::detail
