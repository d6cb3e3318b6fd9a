#include <support/simulated_backend.hpp>

#include <chunked/detail/device/close_slice.cuh>

#include <catch2/generators/catch_generators_range.hpp>

#include <algorithm>
#include <random>
#include <vector>

namespace test {
namespace {

using namespace chunked::detail;

TEST_CASE("closing a slice finds the first gap and the last start in a long window") {
  const unsigned seed = GENERATE(range(0U, 60U));
  CAPTURE(seed);
  std::mt19937 random(seed);
  constexpr unsigned log2_size = 14;
  constexpr word lap = word{1} << log2_size;
  std::vector<word> marks(lap / word_bits);
  const auto flip = [&](word block) { marks[block % lap / word_bits] ^= bit_of(block); };

  job_state state{};
  const word frontier = random() % (3 * lap);
  state.position = {frontier, frontier, {}, frontier, 0};
  for (word block = 0; block < frontier; ++block) flip(block);
  slice_view view;
  view.state = &state;
  view.interrupted = &state.interrupted;
  view.ring = {marks.data(), log2_size};
  view.block_limit = 5 * lap;
  view.turns = static_cast<unsigned>(1 + random() % lap);

  // Long runs of blocks that have started, and of blocks that have not.
  const word end = frontier + view.turns;
  job_position expected{end, frontier, {}, frontier, 0};
  bool starts = seed % 4 != 0;
  for (word block = frontier; block < end; ++block) {
    if (random() % (seed % 3 == 0 ? 50 : 5000) == 0) starts = !starts;
    if (starts) {
      flip(block);
      ++expected.started;
      expected.high_water = block + 1;
    } else {
      expected.frontier = std::min(expected.frontier, block);
    }
  }

  slice_record record{};
  block_simulator({seed}).launch({1, 1 + seed % 4}, [&] { close_slice(view, record); });
  CHECK(record.after.frontier == expected.frontier);
  CHECK(record.after.high_water == expected.high_water);
  CHECK(record.after.started == expected.started);
}

}  // namespace
}  // namespace test
