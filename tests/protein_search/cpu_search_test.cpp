#include <protein_search/parasail.hpp>

#include <protein_search/search.hpp>

namespace protein {
namespace {

TEST_CASE("CPU scores equal those of parasail on 20000 real proteins") {
  test::check_scores_equal_parasail("cpu");
}

TEST_CASE("a CPU score may exceed 16 bits") {
  const sequences tryptophan{{"w", std::vector(7000, static_cast<residue>(alphabet.find('W')))}};
  CHECK(search_on_cpu(tryptophan, tryptophan, {chunked::duration{60}}).scores.at(0) == 77'000);
}

}  // namespace
}  // namespace protein
