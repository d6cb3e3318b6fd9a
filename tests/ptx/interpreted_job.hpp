#pragma once

#include <interpreter/interpreted_cuda.hpp>
#include <interpreter/interpreted_graphs.hpp>
#include <support/observer.hpp>

#include <chunked/chunked.hpp>
#include <chunked/detail/entry/given_ptx.hpp>
#include <chunked/detail/entry/rewritten_call.hpp>

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace test {

using words = std::vector<unsigned>;

/// The library's own executor, on the interpreter.
chunked::report run_interpreted(interpreted_cuda& cuda, const chunked::detail::rewritten_call& call,
                                const chunked::options& options);

chunked::queued_job queue_interpreted(interpreted_cuda& cuda, interpreted_graphs& graphs,
                                      const chunked::detail::rewritten_call& call,
                                      const chunked::options& options,
                                      std::shared_ptr<const void> kernel = {});

/// A kernel `(unsigned* out, const unsigned* in, int n)`, and how to launch it.
struct kernel_case {
  std::string name;
  chunked::detail::launch_config config;
  int n{};
  words input{0};
  std::size_t output_words{};
};

/// Runs kernels of one module on the interpreter, as one launch or as a job. Each run starts with
/// an output of zeros, and returns what it made of that. A job declares both buffers.
class interpreted_module {
 public:
  interpreted_module(interpreted_cuda& cuda, std::string ptx);
  interpreted_module(const interpreted_module&) = delete;
  interpreted_module& operator=(const interpreted_module&) = delete;
  ~interpreted_module();

  words launch(const kernel_case& kernel);
  words run_job(const kernel_case& kernel, const chunked::options& options);
  /// Queues it, and waits for it. Only one module of a device may.
  words run_queued_job(const kernel_case& kernel, const chunked::options& options);
  /// If set, it comes between those two.
  std::function<void()> after_queueing;

  /// Makes later jobs name this kernel by an address, as a program's own, with this as its PTX.
  void register_kernel(const std::string& name, std::vector<chunked::detail::ptx_source> sources);
  /// A __device__ or __constant__ variable of the module.
  [[nodiscard]] unsigned* variable(const std::string& name) const;
  [[nodiscard]] std::size_t static_shared_bytes(const std::string& kernel) const;

  /// Of the last job.
  [[nodiscard]] const chunked::report& report() const { return report_; }

 private:
  template <class Run>
  words with_buffers(const kernel_case& kernel, const Run& run);
  /// `run` takes the call and its two buffers, and returns the report.
  template <class Run>
  words with_call(const kernel_case& kernel, const Run& run);

  interpreted_cuda* cuda_;
  std::string ptx_;
  chunked::detail::module_handle module_;
  std::unique_ptr<chunked::detail::given_ptx> last_kernel_;
  std::unique_ptr<interpreted_graphs> graphs_;
  bool is_registered_{};
  chunked::report report_;
};

/// The interpreter's device, with a limit that ends a launch which hangs within a second or so.
interpreted_gpu test_gpu(unsigned seed = 1);

/// Options that drop all warnings, since the budgets that suit the interpreter draw some.
chunked::options quiet(chunked::duration budget, bool stress,
                       chunked::suspend_in loops = chunked::suspend_in::every_loop);

}  // namespace test
