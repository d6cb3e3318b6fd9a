// A cuBLAS product by panels of columns, beside the single call.

#include "comparison.hpp"

#include <matrix_product/product.hpp>

#include <chunked/chunked.hpp>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

namespace bench {
namespace {

/// The largest difference between two results, as a share of what rounding may cause.
double compare(const example::product& product, const std::vector<float>& expected) {
  const std::vector<float> found = product.result().to_vector();
  double largest = 0;
  for (std::size_t i = 0; i < found.size(); ++i) {
    const double difference = std::abs(found[i] - expected[i]);
    if (std::isnan(difference)) return difference;
    largest = std::max(largest, difference);
  }
  return largest / product.tolerance();
}

void cublas(benchmark::State& state) {
  const auto rows = static_cast<int>(state.range(0));
  const auto columns = static_cast<int>(state.range(1));
  const example::product product(rows, columns, static_cast<int>(state.range(2)));
  const auto queue = [&](std::uint64_t begin, std::uint64_t end) {
    product.queue_columns(begin, end);
  };
  const auto single_call = [&](int width) {
    queue(0, static_cast<std::uint64_t>(width));
    example::check(cudaStreamSynchronize(example::product::stream()), "the single call");
  };
  single_call(4096);
  for ([[maybe_unused]] auto iteration : state) {
    const launch_times single = time_launches([&] { single_call(columns); });
    const std::vector<float> expected = product.result().to_vector();
    example::check(cudaMemset(product.result().data(), 0xFF, expected.size() * sizeof(float)),
                   "clearing");
    example::check(cudaDeviceSynchronize(), "clearing");
    chunked::report report;
    const launch_times sliced = time_launches([&] {
      report = chunked::for_each_range(
          chunked::items{columns, example::product::stream()}.multiple_of(128), queue);
    });
    report_comparison(state, single, sliced, report);
    const double difference = compare(product, expected);
    state.counters["difference"] = difference;
    if (!(difference <= 1))
      state.SkipWithError("the panels' result differs from the single call's");
  }
}

BENCHMARK(cublas)
    ->Apply(as_whole_jobs)
    ->ArgNames({"rows", "columns", "depth"})
    ->Args({40'000, 40'000, 40'000})
    ->Args({32'768, 65'536, 32'768})
    ->Args({16'384, 262'144, 16'384});

}  // namespace
}  // namespace bench
