#include <chunked/detail/kernel/slice_protocol.hpp>

#include <catch2/catch_test_macros.hpp>

namespace chunked::detail {
namespace {

TEST_CASE("a compact launch behind another holds only the blocks that it should find") {
  slice_protocol protocol({1000, 10, 1U << 25, false}, {});
  CHECK(protocol.open({700}, 1).turns == 700);
  CHECK(protocol.open({700}, 2).turns == 300);
}

TEST_CASE("a launch of the whole grid keeps its window in case the one before is cut short") {
  slice_protocol protocol({1000, 10, 1U << 25, true}, {});
  CHECK(protocol.open({700}, 1).turns == 700);
  CHECK(protocol.open({700}, 2).turns == 700);
}

}  // namespace
}  // namespace chunked::detail
