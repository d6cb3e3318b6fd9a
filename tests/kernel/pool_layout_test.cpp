#include <chunked/detail/kernel/pool_layout.hpp>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

namespace test {
namespace {

using chunked::detail::pool_demand;
using chunked::detail::state_pool;

constexpr pool_demand large_job{1'000'000, 4224, 8448, 128, 1001};

TEST_CASE("the pool is the same size for a grid ten times larger") {
  pool_demand larger = large_job;
  larger.job_blocks *= 10;
  CHECK(lay_out_pool(larger).size_bytes() == lay_out_pool(large_job).size_bytes());
}

TEST_CASE("the pool has room for all registers and the position and shared memory") {
  const state_pool pool = lay_out_pool(large_job);
  CHECK(pool.max_cells == 32 + 8);
  CHECK(pool.shared_bytes == 1001);
  CHECK(pool.half_bytes == 4224 * (128 + 1024) + 8448 * 32 * 40 * 4);
}

TEST_CASE("a pool in too little memory has fewer cells, or none") {
  const std::uint64_t available = GENERATE(0U, 1'000'000U, 11'000'000U, 50'000'000U);
  const state_pool pool = lay_out_pool(large_job, available);
  CHECK(pool.max_cells == (available == 50'000'000 ? 18 : 0));
  CHECK((pool.capacity == 0 || pool.size_bytes() <= available));
}

TEST_CASE("the pool grows for restored blocks where memory allows, but its wave does not") {
  pool_demand restored = large_job;
  restored.restored_blocks = 20'000;
  restored.restored_bytes = 128'000'000;
  const state_pool pool = lay_out_pool(restored);
  CHECK(pool.capacity == 20'000);
  CHECK(pool.half_bytes == 128'000'000);
  CHECK(pool.wave == 4224);
  CHECK(lay_out_pool(restored, pool.size_bytes()).half_bytes == 128'000'000);
  CHECK(lay_out_pool(restored, pool.size_bytes() - 1).half_bytes < 128'000'000);
}

TEST_CASE("a pool is no larger than the kernel's loops need") {
  chunked::detail::pool_demand demand{4224, 1056, 8448, 4200, 0};
  const auto unknown = chunked::detail::lay_out_pool(demand);
  demand.loop_cells = 6;
  const auto known = chunked::detail::lay_out_pool(demand);
  CHECK(known.max_cells == 6);
  CHECK(known.size_bytes() < unknown.size_bytes() / 100);
  demand.loop_cells = 0;
  CHECK(chunked::detail::lay_out_pool(demand).capacity == 0);
}

}  // namespace
}  // namespace test
