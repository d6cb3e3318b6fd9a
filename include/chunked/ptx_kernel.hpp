#pragma once

#include <chunked/detail/access.hpp>
#include <chunked/detail/config.hpp>
#include <chunked/detail/entry/given_ptx.hpp>
#include <chunked/detail/entry/rewritten_call.hpp>
#include <chunked/detail/entry/run_now.hpp>
#include <chunked/launch_shape.hpp>
#include <chunked/options.hpp>
#include <chunked/report.hpp>

#include <cuda_runtime_api.h>

#include <memory>
#include <string>
#include <string_view>
#include <type_traits>

namespace chunked {

/// A kernel given as PTX, for programs that use NVRTC or the driver API.
///
/// It copies the text, and needs no device until its first job, which checks and compiles it. Keep
/// it for later jobs: what has been compiled goes with the last copy.
class ptx_kernel {
 public:
  /// The kernel of this name, as it is spelled in the PTX. It has __device__ and __constant__
  /// variables of its own in each CUDA context, which last from job to job.
  ptx_kernel(std::string_view ptx, std::string_view name) : ptx_kernel(ptx, name, nullptr) {}

  /// A kernel that the program has loaded from this PTX, and whose variables it shares.
  /// @param loaded A CUfunction. Its module stays loaded, and its context is current, in each job.
  ptx_kernel(std::string_view ptx, cudaFunction_t loaded) : ptx_kernel(ptx, {}, loaded) {}

  // There is no move, so that none is ever empty.
  ptx_kernel(const ptx_kernel&) = default;
  ptx_kernel& operator=(const ptx_kernel&) = default;
  ~ptx_kernel() = default;

 private:
  friend detail::access;

  ptx_kernel(std::string_view ptx, std::string_view name, cudaFunction_t loaded)
      : contents_(new detail::given_ptx{std::string(ptx), std::string(name), loaded}) {}

  std::shared_ptr<const detail::given_ptx> contents_;
};

}  // namespace chunked

CHUNKED_DETAIL_BEGIN_MODULE_LOCAL
namespace chunked {

/// Runs a ptx_kernel as chunked_launch runs a kernel with no slice.
///
/// @param args One for each of the kernel's parameters. PTX does not tell their types, so they are
/// not converted: pass 1.0F for a float, and not 1.
/// @throws error Also `misuse` if the PTX is malformed, or the number of arguments or the size of
/// one is not the kernel's.
template <class Kernel, class... Args,
          std::enable_if_t<std::is_same_v<Kernel, ptx_kernel>, int> = 0>
report chunked_launch(const launch_shape& shape, const options& job_options, const Kernel& kernel,
                      Args... args) {
  const auto held = detail::access::contents(kernel);
  return detail::with_rewritten_call(nullptr, held.get(), detail::access::contents(shape),
                                     detail::run_now(&job_options), args...);
}

/// The same with the default options.
template <class Kernel, class... Args,
          std::enable_if_t<std::is_same_v<Kernel, ptx_kernel>, int> = 0>
report chunked_launch(const launch_shape& shape, const Kernel& kernel, Args... args) {
  const auto held = detail::access::contents(kernel);
  return detail::with_rewritten_call(nullptr, held.get(), detail::access::contents(shape),
                                     detail::run_now(detail::no_options{}), args...);
}

}  // namespace chunked
CHUNKED_DETAIL_END_MODULE_LOCAL

using chunked::chunked_launch;  // NOLINT(misc-unused-using-decls)
