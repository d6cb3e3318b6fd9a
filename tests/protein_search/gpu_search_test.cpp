#include <protein_search/interrupted_search.hpp>
#include <protein_search/parasail.hpp>
#include <support/observer.hpp>
#include <support/require_gpu.hpp>

#include <protein_search/generated_data.hpp>
#include <protein_search/search.hpp>

#include <algorithm>
#include <cstdint>
#include <random>

namespace protein {
namespace {

using namespace std::chrono_literals;

/// Mutated pieces of one ancestor, so that alignments are long and have gaps in both directions.
sequences relatives(std::initializer_list<std::size_t> lengths, unsigned seed) {
  std::mt19937 random(seed);
  sequences all;
  for (const std::size_t length : lengths) {
    std::mt19937 ancestor(1);
    std::vector<residue> residues;
    while (residues.size() < length) {
      if (random() % 30 == 0) ancestor.discard(random() % 8);
      residues.push_back(static_cast<residue>((random() % 8 == 0 ? random() : ancestor()) % 24));
    }
    all.push_back({"", residues});
  }
  return all;
}

/// Returns the fewest slices that either kernel took.
std::uint64_t check_gpu_equals_cpu(const sequences& queries, const sequences& subjects) {
  const std::vector<int> expected = search_on_cpu(queries, subjects, test::quiet(1s)).scores;
  CHECK((search_on_gpu(queries, subjects, {}, launch_mode::single).scores == expected));
  std::uint64_t fewest_slices = UINT64_MAX;
  for (const launch_mode mode : {launch_mode::sliced, launch_mode::edited}) {
    INFO((mode == launch_mode::edited ? "the edited kernel" : "the ordinary kernel"));
    const search_result sliced = search_on_gpu(queries, subjects, test::quiet(300us), mode);
    CHECK((sliced.scores == expected));
    CHECK((search_on_gpu(queries, subjects, test::stressed(), mode).scores == expected));
    fewest_slices = std::min(fewest_slices, sliced.report.slices);
  }
  return fewest_slices;
}

TEST_CASE("GPU scores equal CPU scores at the edges of lanes and bands", "[shared_memory]") {
  test::require_gpu();
  check_gpu_equals_cpu(relatives({385, 1, 12, 384}, 2),
                       relatives({1, 11, 12, 13, 31, 32, 33, 383, 384, 385, 768, 769}, 3));
}

TEST_CASE("GPU scores equal CPU scores where the band edge outgrows shared memory",
          "[shared_memory]") {
  test::require_gpu();
  // Five subjects leave some warps of a block with none.
  check_gpu_equals_cpu(relatives({1441, 1440, 1500}, 2), relatives({1440, 30, 1441, 1600, 600}, 3));
}

TEST_CASE("GPU scores equal CPU scores over many slices", "[huge]") {
  test::require_gpu();
  const search_input input = generate_input();
  CHECK(check_gpu_equals_cpu(input.queries, input.subjects) > 1);
}

TEST_CASE("GPU scores equal CPU scores for sequences of 40000 residues", "[huge]") {
  test::require_gpu();
  sequences pair = relatives({40'000}, 4);
  pair.push_back({"", std::vector(40'000, static_cast<residue>(alphabet.find('W')))});
  // These are two blocks, so only their loops can make so many slices.
  CHECK(check_gpu_equals_cpu(pair, {relatives({40'000}, 5).front(), pair.back()}) > 20);
}

TEST_CASE("a search on the GPU goes on after Ctrl-C to the same hits", "[huge]") {
  test::require_gpu();
  test::check_interrupted_search("0", 60, 6000);
}

TEST_CASE("a search on all GPUs goes on after Ctrl-C to the same hits", "[huge]") {
  test::require_gpu();
  test::check_interrupted_search("all", 60, 6000);
}

TEST_CASE("a checkpoint of the edited kernel is finished by that kernel", "[huge]") {
  test::require_gpu();
  const search_input input = generate_input();
  const std::vector<int> expected =
      search_on_gpu(input.queries, input.subjects, {}, launch_mode::single).scores;
  for (const launch_mode writer : {launch_mode::edited, launch_mode::sliced}) {
    const test::scratch_folder folder;
    chunked::options options = test::quiet(1ms);
    options.checkpoint.path = folder.path("c");
    chunked::options cancelling = test::quiet(1ms);
    cancelling.checkpoint = options.checkpoint;
    test::cancel_after(cancelling, 2);
    search_on_gpu(input.queries, input.subjects, cancelling, writer);
    REQUIRE(mode_for(folder.path("c")) == writer);
    const search_result rest = search_on_gpu(input.queries, input.subjects, options, writer);
    CHECK(rest.report.restored);
    CHECK((rest.scores == expected));
  }
}

TEST_CASE("a search that three threads share gives the scores of one launch", "[huge]") {
  test::require_gpu();
  const search_input input = generate_input();
  const search_result shared =
      search_on_gpus(input.queries, input.subjects, test::quiet(1ms), {0, 0, 0});
  CHECK(shared.report.outcome == chunked::outcome::finished);
  CHECK((shared.scores ==
         search_on_gpu(input.queries, input.subjects, {}, launch_mode::single).scores));
}

TEST_CASE("a shared search with a GPU that is not there fails with that cause", "[api_error]") {
  test::require_gpu();
  const sequences few = relatives({30, 40}, 2);
  CHECK_THROWS_WITH(search_on_gpus(few, few, {}, {0, 99}),
                    test::ContainsSubstring("cannot use GPU 99"));
}

TEST_CASE("GPU scores equal those of parasail on 20000 real proteins", "[huge]") {
  test::require_gpu();
  test::check_scores_equal_parasail("0");
}

}  // namespace
}  // namespace protein
