#include <chunked/detail/device/job_ledger.cuh>

#include <catch2/catch_test_macros.hpp>

namespace chunked::detail {
namespace {

TEST_CASE("a compact launch behind another holds only the blocks that it should find") {
  job_ledger ledger({1000, 10, 1U << 25, false}, {});
  CHECK(ledger.open({700}, 1).turns == 700);
  CHECK(ledger.open({700}, 2).turns == 300);
}

TEST_CASE("a launch of the whole grid keeps its window in case the one before is cut short") {
  job_ledger ledger({1000, 10, 1U << 25, true}, {});
  CHECK(ledger.open({700}, 1).turns == 700);
  CHECK(ledger.open({700}, 2).turns == 700);
}

}  // namespace
}  // namespace chunked::detail
