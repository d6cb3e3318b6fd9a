#pragma once

#include <chunked/duration.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <vector>

namespace chunked::detail {

/// How a shared job stands when a participant thinks of claiming more. Amounts are in units.
struct claim_situation {
  double unclaimed{};
  double unfinished{};  ///< Claimed or not.
  double held{};        ///< The unfinished part of this participant's claims.
  /// Its lanes that will stand idle without a new claim, and if none will, 0.
  double free_lanes{};
  double others_pace{};   ///< Each second, of those who know theirs.
  double unpaced{};       ///< The number of the others who do not.
  duration staleness{};   ///< Of `unclaimed` and `unfinished`.
  duration round_trip{};  ///< Of an answer that the participant had to wait for.
  duration fixed_cost{};  ///< What a slice takes, however little it does.
  duration age{};
};

/// Measurements in, the size of a participant's next claim out.
///
/// A participant's due is the part of all unfinished work that its pace makes of the sum of paces.
/// A claim takes a third of what it lacks of that, so claims shrink and all end together. The first
/// claims are in proportion to each participant's lanes, which are the units that it runs at once.
/// So even a grid that is too small to fill one GPU is spread.
///
/// A claim is never handed back. If one costs far more than those before, the others may finish and
/// wait for it. And all can end together only in a job of many waves, since the slowest participant
/// gets at least one.
class claim_sizer {
 public:
  claim_sizer() = default;

  /// `lanes` has the units that each participant runs at once. Claims are multiples of `multiple`.
  claim_sizer(std::uint64_t units, const std::vector<std::uint64_t>& lanes, std::size_t own,
              std::uint64_t multiple)
      : units_(static_cast<double>(units)),
        multiple_(multiple),
        participants_(lanes.size()),
        lanes_(static_cast<double>(lanes[own]) * static_cast<double>(multiple)) {
    const std::uint64_t all_lanes = std::accumulate(lanes.begin(), lanes.end(), std::uint64_t{0});
    lane_share_ = static_cast<double>(lanes[own]) / static_cast<double>(all_lanes);
    const std::uint64_t steps = units == 0 ? 0 : (units - 1) / multiple + 1;
    const std::uint64_t waves = std::clamp<std::uint64_t>(steps / all_lanes / 1024, 1, 1024);
    has_plenty_ = steps / all_lanes >= 512;
    const auto preassigned_to = [&](std::size_t count) {
      const std::uint64_t part = std::accumulate(
          lanes.begin(), lanes.begin() + static_cast<std::ptrdiff_t>(count), std::uint64_t{0});
      const std::uint64_t preassigned =
          steps > all_lanes ? part * waves : spread(steps, count, part, all_lanes);
      return preassigned == steps ? units : preassigned * multiple;
    };
    first_begin_ = preassigned_to(own);
    first_end_ = preassigned_to(own + 1);
    preassigned_ = preassigned_to(lanes.size());
  }

  /// Each works out its first claim by itself, so nobody waits for one, and whoever starts first
  /// cannot take all.
  [[nodiscard]] std::uint64_t first_begin() const { return first_begin_; }
  [[nodiscard]] std::uint64_t first_end() const { return first_end_; }
  [[nodiscard]] std::uint64_t preassigned() const { return preassigned_; }

  /// Units a second, or 0 until some work is known to be done.
  [[nodiscard]] double pace() const { return time_ > duration::zero() ? work_ / time_.count() : 0; }

  void observe(double units, duration time) {
    work_ = work_ * memory + (std::max)(units, 0.0);
    time_ = time_ * memory + time;
  }

  /// The caller claims this much. It is not 0 for a participant that holds nothing.
  std::uint64_t claim(const claim_situation& now) {
    const double to_fill = (std::min)(now.free_lanes, std::ceil(now.unclaimed * lane_share_));
    double wanted = 0;
    if (pace() > 0) {
      // Whoever first reaches cheaper work seems faster than those who have not.
      share_ = (std::min)(pace() / (pace() * (1 + now.unpaced) + now.others_pace), 1.25 * share_);
      wanted = by_pace(now);
      // Idle lanes lower the pace, and so would lower the claims that could fill them.
      if (now.held > 0) wanted = (std::max)(wanted, to_fill);
    } else {
      wanted = has_plenty_ && claimed_ == 0 ? first_size() : to_fill;
    }
    // Each participant overshoots the end once, and the counter must not wrap.
    const double most = 0x1p62 / static_cast<double>(participants_);
    const double steps =
        std::ceil((std::min)({wanted, now.unclaimed, most}) / static_cast<double>(multiple_));
    const std::uint64_t size = static_cast<std::uint64_t>(steps) * multiple_;
    claimed_ += static_cast<double>(size);
    return size;
  }

 private:
  static constexpr double memory = 0.6;
  /// Of the job's time. Shorter claims cost more in gaps than they gain in balance.
  static constexpr double least_share = 1.0 / 256;

  /// The steps for the first `count` participants, if there are too few to fill all lanes: one
  /// each, and the others in proportion.
  [[nodiscard]] std::uint64_t spread(std::uint64_t steps, std::size_t count, std::uint64_t lanes,
                                     std::uint64_t all_lanes) const {
    if (steps <= participants_) return (std::min<std::uint64_t>)(steps, count);
    const double part = static_cast<double>(lanes) / static_cast<double>(all_lanes);
    return count + static_cast<std::uint64_t>(static_cast<double>(steps - participants_) * part);
  }

  [[nodiscard]] double first_size() const { return static_cast<double>(first_end_ - first_begin_); }

  /// Work that has been claimed stays with its claimant, and the rest may cost less than it seems.
  /// So a claim is a small part of the job so far. It grows, since checkpoints list all claims.
  [[nodiscard]] static duration longest_claim(duration age) {
    return (std::max)(age / 20, duration{8e-3});
  }

  [[nodiscard]] double by_pace(const claim_situation& now) const {
    // The others have gone on since the last answer, unless they too were waiting.
    const double meanwhile = (std::min)(now.others_pace * now.staleness.count(), now.unclaimed / 2);
    const double lack = share_ * (now.unfinished - meanwhile) - now.held;
    if (lack <= 0 && now.held > 0) return 0;
    // The work that the others hold may be further on than they have said.
    const double part = (std::min)(lack, share_ * (now.unclaimed - meanwhile)) / 3;
    const double usual =
        (std::min)({(std::max)(part, share_ * units_ * least_share),
                    pace() * longest_claim(now.age).count(), 4 * (first_size() + claimed_)});
    // Each claim costs an answer and a slice. Where those take long, fewer claims beat even ones.
    const double for_answers = (std::min)(pace() * 3 * now.round_trip.count(), lack / 2);
    const double for_slices = (std::min)(pace() * 20 * now.fixed_cost.count(), lack);
    const double wanted = (std::max)({usual, for_answers, for_slices});
    if (wanted >= lanes_) return std::floor(wanted / lanes_) * lanes_;
    return std::clamp(share_ * now.unclaimed, 1.0, lanes_);
  }

  double units_{};
  std::uint64_t multiple_{1};
  std::size_t participants_{1};
  double lanes_{};  ///< In units.
  double lane_share_{};
  bool has_plenty_{};  ///< A second claim before the pace is known cannot upset the balance.
  std::uint64_t first_begin_{};
  std::uint64_t first_end_{};
  std::uint64_t preassigned_{};
  double share_{1};  ///< Of all participants' pace.
  double claimed_{};
  double work_{};
  duration time_{};
};

}  // namespace chunked::detail
