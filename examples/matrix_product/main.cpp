// Multiplies two large matrices with cuBLAS, a panel of columns at a time: matrix_product [ORDER]
// Nothing here needs a CUDA compiler.

#include <example_main.hpp>
#include <matrix_product/product.hpp>

#include <chunked/chunked.hpp>

#include <cstdint>
#include <cstdio>

namespace {

bool run(int order) {
  const example::product product(order, order, order);

  chunked::options options;
  options.on_progress = chunked::progress_bar("multiplying");
  const chunked::cancel_on_signals guard(options.control);
  // cuBLAS works in tiles, and a part of one costs as much as the whole.
  const chunked::report report = chunked::for_each_range(
      chunked::items{order, example::product::stream()}.multiple_of(128), options,
      [&](std::uint64_t begin, std::uint64_t end) { product.queue_columns(begin, end); });
  example::check_finished(report);

  std::printf("order %d: %.2f s in %llu panels, the longest of %.1f ms\n", order,
              report.elapsed.count(), static_cast<unsigned long long>(report.slices),
              report.longest_slice.count() * 1e3);
  return product.is_right();
}

}  // namespace

int main(int argc, char** argv) {
  return example::exit_status(
      [=] { return run(argc > 1 ? example::positive_argument("ORDER", argv[1]) : 16'384); });
}
