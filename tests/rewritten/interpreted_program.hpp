#pragma once

#include <ptx/interpreted_job.hpp>

#include <chunked/detail/entry/given_ptx.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

namespace test {

/// What one process has: a device of its own, and a kernel of any signature on it.
class interpreted_program {
 public:
  interpreted_program(const std::string& ptx, const std::string& name,
                      const interpreted_gpu& gpu = test_gpu())
      : cuda(gpu),
        module_(cuda.load(ptx, 3)),
        kernel_{ptx, {}, cuda.find_function(module_, name)} {}

  /// It goes with the device.
  template <class T>
  T* upload(const std::vector<T>& values) {
    auto* const copy = static_cast<T*>(cuda.allocate(values.size() * sizeof(T)));
    std::copy(values.begin(), values.end(), copy);
    return copy;
  }

  [[nodiscard]] unsigned* variable(const std::string& name) {
    return static_cast<unsigned*>(
        cuda.find_variable(module_, name).value_or(chunked::detail::device_variable{}).address);
  }

  template <class... Args>
  void launch(dim3 grid, dim3 block, Args... arguments) {
    std::array<void*, sizeof...(Args)> addresses{static_cast<void*>(&arguments)...};
    cuda.launch(kernel_.loaded, {grid, block, 0, cudaStreamLegacy}, addresses.data(),
                "launching the original");
  }

  template <class... Args>
  chunked::report run_job(dim3 grid, dim3 block, const chunked::options& options,
                          Args... arguments) {
    const auto run = [&](const chunked::detail::rewritten_call& call) {
      return run_interpreted(cuda, call, options);
    };
    return chunked::detail::with_rewritten_call(
        nullptr, &kernel_, {grid, block, 0, cudaStreamLegacy}, run, arguments...);
  }

  [[nodiscard]] const chunked::detail::given_ptx& kernel() const { return kernel_; }

  interpreted_cuda cuda;

 private:
  chunked::detail::module_handle module_;
  chunked::detail::given_ptx kernel_;
};

}  // namespace test
