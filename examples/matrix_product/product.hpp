#pragma once

#include <device_array.hpp>

#include <cublas_v2.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

namespace example {

/// C = A B in single precision, by cuBLAS. The matrices are stored by column.
class product {
 public:
  product(int rows, int columns, int depth)
      : rows_(rows),
        columns_(columns),
        depth_(depth),
        a_(cells(rows, depth)),
        b_(cells(depth, columns)),
        c_(cells(rows, columns)) {
    std::mt19937 random(1);
    std::uniform_real_distribution<float> uniform(-1, 1);
    std::generate(pattern_.begin(), pattern_.end(), [&] { return uniform(random); });
    fill(a_.data(), cells(rows, depth));
    fill(b_.data(), cells(depth, columns));
    cublasHandle_t handle = nullptr;
    check_blas(cublasCreate(&handle));
    blas_.reset(handle);
    // The job times what is on its own stream, so the work has to be there.
    check_blas(cublasSetStream(handle, stream()));
  }

  [[nodiscard]] static cudaStream_t stream() { return cudaStreamPerThread; }
  [[nodiscard]] const device_array<float>& result() const { return c_; }

  void queue_columns(std::uint64_t begin, std::uint64_t end) const {
    const float one = 1;
    const float zero = 0;
    const auto first = static_cast<int>(begin);
    check_blas(cublasSgemm(blas_.get(), CUBLAS_OP_N, CUBLAS_OP_N, rows_,
                           static_cast<int>(end - begin), depth_, &one, a_.data(), rows_,
                           b_.data() + cells(depth_, first), depth_, &zero,
                           c_.data() + cells(rows_, first), rows_));
  }

  /// Well above what rounding changes in any of billions of entries, and at the orders that fit on
  /// a GPU far below one term of a sum, which is about 0.25.
  [[nodiscard]] double tolerance() const { return 5e-7 * depth_ + 1e-6; }

  /// Checks one entry of every column against a sum on the host.
  [[nodiscard]] bool is_right() const {
    for (int column = 0; column < columns_; ++column) {
      const std::size_t row = cells(column, 7919) % cells(rows_, 1);
      double sum = 0;
      for (int i = 0; i < depth_; ++i) {
        sum += value_at(cells(rows_, i) + row) * value_at(cells(depth_, column) + cells(i, 1));
      }
      float entry = 0;
      check(cudaMemcpy(&entry, c_.data() + cells(rows_, column) + row, sizeof entry,
                       cudaMemcpyDeviceToHost),
            "copy from the GPU");
      if (!(std::abs(entry - sum) <= tolerance())) return false;
    }
    return true;
  }

 private:
  /// A prime, so that no two columns of a matrix are alike.
  static constexpr std::size_t period = 1'000'003;

  struct destroy_handle {
    void operator()(cublasHandle_t handle) const { cublasDestroy(handle); }
  };

  static std::size_t cells(int rows, int columns) {
    return static_cast<std::size_t>(rows) * static_cast<std::size_t>(columns);
  }

  static void check_blas(cublasStatus_t status) {
    if (status != CUBLAS_STATUS_SUCCESS) {
      throw std::runtime_error(std::string("cuBLAS: ") + cublasGetStatusString(status));
    }
  }

  [[nodiscard]] double value_at(std::size_t cell) const { return pattern_[cell % period]; }

  void fill(float* matrix, std::size_t size) const {
    const auto copy = [&](std::size_t to, const float* from, std::size_t count) {
      check(cudaMemcpy(matrix + to, from, std::min(count, size - to) * sizeof(float),
                       cudaMemcpyDefault),
            "copy to the GPU");
    };
    copy(0, pattern_.data(), period);
    for (std::size_t filled = period; filled < size; filled *= 2) copy(filled, matrix, filled);
  }

  int rows_;
  int columns_;
  int depth_;
  std::vector<float> pattern_ = std::vector<float>(period);
  device_array<float> a_;
  device_array<float> b_;
  device_array<float> c_;
  std::unique_ptr<cublasContext, destroy_handle> blas_;
};

}  // namespace example
