#include <protein_search/parasail.hpp>

#include <protein_search/cpu_align.hpp>
#include <protein_search/search.hpp>

#include <catch2/generators/catch_generators.hpp>

#include <random>

namespace protein {
namespace {

int align_cell_by_cell(const std::vector<residue>& rows, const std::vector<residue>& columns) {
  struct cell {
    int score = 0;
    int gap_right = 0;
  };
  std::vector<cell> cells(rows.size());
  int best = 0;
  for (const residue column : columns) {
    const auto& substitution = blosum62[column];
    int diagonal = 0;
    int gap_down = 0;
    for (std::size_t row = 0; row < rows.size(); ++row) {
      cell& here = cells[row];
      const int score = std::max({0, diagonal + substitution[rows[row]], here.gap_right, gap_down});
      diagonal = here.score;
      here.score = score;
      here.gap_right = std::max(here.gap_right - gap_next, score - gap_first);
      gap_down = std::max(gap_down - gap_next, score - gap_first);
      best = std::max(best, score);
    }
  }
  return best;
}

TEST_CASE("CPU scores equal those of the plain recurrence where gaps are long") {
  std::mt19937 random(3);
  for (int round = 0; round < 600; ++round) {
    const auto some = [&](unsigned most) {
      std::vector<residue> made(random() % most);
      for (residue& one : made) one = static_cast<residue>(random() % alphabet_size);
      return made;
    };
    std::vector<residue> rows;
    std::vector<residue> columns;
    for (auto parts = random() % 4; parts > 0; --parts) {
      const std::vector<residue> common = some(round % 2 == 0 ? 8 : 60);
      for (std::vector<residue>* const side : {&rows, &columns}) {
        const std::vector<residue> own = some(random() % 2 == 0 ? 2 : 70);
        side->insert(side->end(), own.begin(), own.end());
        side->insert(side->end(), common.begin(), common.end());
      }
    }
    CAPTURE(round);
    REQUIRE(align_on_cpu(rows, columns) == align_cell_by_cell(rows, columns));
  }
}

TEST_CASE("CPU scores equal those of parasail on 20000 real proteins") {
  test::check_scores_equal_parasail("cpu");
}

TEST_CASE("a CPU score may exceed 16 bits") {
  const int length = GENERATE(2978, 2979, 7000);
  const sequences tryptophan{{"w", std::vector(static_cast<std::size_t>(length),
                                               static_cast<residue>(alphabet.find('W')))}};
  CHECK(search_on_cpu(tryptophan, tryptophan, {chunked::duration{60}}).scores.at(0) == 11 * length);
}

}  // namespace
}  // namespace protein
