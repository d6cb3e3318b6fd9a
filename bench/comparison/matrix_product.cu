// A cuBLAS product by panels of columns.

#include "gpu_workloads.hpp"

#include <matrix_product/product.hpp>

#include <chunked/chunked.hpp>

namespace bench {
namespace {

using example::check;

__global__ void count_wrong(const float* found, const float* expected, float tolerance,
                            unsigned* wrong) {
  const std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (!(fabsf(found[i] - expected[i]) <= tolerance)) *wrong = 1;
}

/// cuBLAS picks its kernel by the size of a call, so the results agree only up to rounding.
class product_workload final : public workload {
 public:
  void queue_whole() override { product_.queue_columns(0, columns); }

  chunked::report run_sliced(std::size_t /*way*/, const chunked::options& options) override {
    return chunked::for_each_range(
        chunked::items{columns, example::product::stream()}.multiple_of(panel), options,
        [this](std::uint64_t begin, std::uint64_t end) { product_.queue_columns(begin, end); });
  }

  [[nodiscard]] std::vector<split> splits() override {
    const auto queue = [this](std::uint64_t begin, std::uint64_t end) {
      product_.queue_columns(begin * panel, end * panel);
    };
    return {{columns / panel, queue}};
  }

  void clear_result() override {
    check(cudaMemset(product_.result().data(), 0xFF, bytes()), "clearing");
    check(cudaStreamSynchronize(nullptr), "clearing");
  }

  void expect_result() override {
    check(cudaMemcpy(expected_.data(), product_.result().data(), bytes(), cudaMemcpyDefault),
          "keeping the result");
  }

  [[nodiscard]] bool has_expected_result() override {
    const example::device_array<unsigned> wrong(std::vector<unsigned>{0});
    count_wrong<<<static_cast<unsigned>(expected_.size() / 256), 256>>>(
        product_.result().data(), expected_.data(), static_cast<float>(product_.tolerance()),
        wrong.data());
    return wrong.to_vector().front() == 0;
  }

 private:
  static constexpr int order = 8192;
  static constexpr int columns = 81'920;
  static constexpr int panel = 128;

  [[nodiscard]] std::size_t bytes() const { return expected_.size() * sizeof(float); }

  example::product product_{order, columns, order};
  example::device_array<float> expected_{product_.result().size()};
};

}  // namespace

void add_matrix_product(std::vector<workload_entry>& entries) {
  entries.push_back({"cublas", {"for_each_range"}, std::nullopt, [] {
                       return std::make_unique<product_workload>();
                     }});
}

}  // namespace bench
