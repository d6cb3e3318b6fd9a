// Gotoh's form of the Smith-Waterman recurrence, a column of the matrix at a time. The rows lie in
// Farrar's stripes, so that the compiler can use vector instructions: each lane has a stretch of
// consecutive rows, and a step takes one row from each.

#include <protein_search/cpu_align.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

namespace protein {
namespace {

constexpr std::size_t lane_count = 32;
constexpr std::size_t best_substitution = 11;

template <class Score>
class striped_matrix {
 public:
  explicit striped_matrix(const std::vector<residue>& rows)
      : steps_((rows.size() + lane_count - 1) / lane_count),
        substitutions_(steps_ * alphabet_size),
        cells_(steps_) {
    // Rows past the end substitute at 0, and so never beat a real one.
    for (std::size_t row = 0; row < rows.size(); ++row) {
      lanes* const first = &substitutions_[row % steps_];
      const std::size_t lane = row / steps_;
      for (std::size_t letter = 0; letter < alphabet_size; ++letter) {
        first[letter * steps_][lane] = Score{blosum62[rows[row]][letter]};
      }
    }
  }

  void add_column(residue letter) {
    lanes diagonal = from_lane_above(cells_.back().score);
    lanes gap_down{};
    lanes best = best_;
    for (std::size_t step = 0; step < steps_; ++step) {
      const lanes substitution = substitutions_[letter * steps_ + step];
      cell& here = cells_[step];
      for (std::size_t i = 0; i < lane_count; ++i) {
        const Score matched = add(diagonal[i], substitution[i]);
        const Score score = larger(larger(matched, here.gap_right[i]), gap_down[i]);
        diagonal[i] = here.score[i];
        here.score[i] = score;
        here.gap_right[i] = larger(add(here.gap_right[i], -gap_next), opened(score));
        gap_down[i] = larger(add(gap_down[i], -gap_next), opened(score));
        best[i] = larger(best[i], score);
      }
    }
    best_ = best;
    extend_across_lanes(gap_down);
  }

  [[nodiscard]] int best() const { return *std::max_element(best_.begin(), best_.end()); }

 private:
  using lanes = std::array<Score, lane_count>;

  struct cell {
    lanes score{};
    lanes gap_right{};
  };

  static Score add(Score a, int b) { return static_cast<Score>(a + b); }
  static Score larger(Score a, Score b) { return a < b ? b : a; }
  /// No gap is below 0, and so no score is.
  static Score opened(Score score) { return larger(add(score, -gap_first), 0); }

  static lanes from_lane_above(const lanes& values) {
    lanes moved{};
    std::copy(values.begin(), values.end() - 1, moved.begin() + 1);
    return moved;
  }

  /// Takes the gaps that leave each lane on through those below, as far as they matter. A gap
  /// raises no best score, and one to the right that follows it may as well come before it.
  void extend_across_lanes(const lanes& leaving) {
    lanes gap = from_lane_above(leaving);
    const auto across = static_cast<std::int64_t>(steps_) * gap_next;
    for (std::size_t i = 1; i < lane_count; ++i) {
      gap[i] = static_cast<Score>(std::max<std::int64_t>(gap[i], gap[i - 1] - across));
    }
    for (cell& here : cells_) {
      Score lead = 0;
      for (std::size_t i = 0; i < lane_count; ++i) {
        lead = larger(lead, add(gap[i], -opened(here.score[i])));
        here.score[i] = larger(here.score[i], gap[i]);
        gap[i] = larger(add(gap[i], -gap_next), 0);
      }
      if (lead == 0) return;
    }
  }

  std::size_t steps_;
  std::vector<lanes> substitutions_;  ///< For each letter, its steps.
  std::vector<cell> cells_;
  lanes best_{};
};

template <class Score>
int align(const std::vector<residue>& rows, const std::vector<residue>& columns) {
  striped_matrix<Score> matrix(rows);
  for (const residue letter : columns) matrix.add_column(letter);
  return matrix.best();
}

}  // namespace

int align_on_cpu(const std::vector<residue>& rows, const std::vector<residue>& columns) {
  const std::size_t most_matches = std::min(rows.size(), columns.size());
  if (most_matches == 0) return 0;
  return most_matches * best_substitution <= INT16_MAX ? align<std::int16_t>(rows, columns)
                                                       : align<std::int32_t>(rows, columns);
}

}  // namespace protein
