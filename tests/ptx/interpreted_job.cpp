#include <ptx/interpreted_job.hpp>

#include <chunked/detail/cuda/cuda_handles.hpp>
#include <chunked/detail/queue/queued_calls.hpp>
#include <chunked/detail/rewritten/rewritten_job.hpp>

#include <algorithm>
#include <array>
#include <utility>

namespace test {

namespace detail = chunked::detail;

chunked::report run_interpreted(interpreted_cuda& cuda, const detail::rewritten_call& call,
                                const chunked::options& options) {
  return detail::run_rewritten_job(detail::rewritten_job<>{cuda, cuda, call}, &options);
}

chunked::queued_job queue_interpreted(interpreted_cuda& cuda, interpreted_graphs& graphs,
                                      const detail::rewritten_call& call,
                                      const chunked::options& options,
                                      std::shared_ptr<const void> kernel) {
  return detail::access::make_on_host<chunked::queued_job>(
      detail::queue_rewritten_job<void>(graphs, {cuda, cuda, call}, &options, std::move(kernel)));
}

interpreted_module::~interpreted_module() {
  if (graphs_) cuda_->free_idle_memory();
}

interpreted_module::interpreted_module(interpreted_cuda& cuda, std::string ptx)
    : cuda_(&cuda), ptx_(std::move(ptx)), module_(cuda.load(ptx_, 3)) {}

template <class Run>
words interpreted_module::with_buffers(const kernel_case& kernel, const Run& run) {
  cudaFunction_t function = cuda_->find_function(module_, kernel.name);
  if (kernel.config.shared_bytes > std::size_t{48} << 10) {
    cuda_->set_shared_settings(function, {static_cast<int>(kernel.config.shared_bytes), -1});
  }
  const detail::device_memory output(cuda_->allocate(kernel.output_words * sizeof(unsigned)),
                                     {cuda_});
  const detail::device_memory input(cuda_->allocate(kernel.input.size() * sizeof(unsigned)),
                                    {cuda_});
  auto* const out = static_cast<unsigned*>(output.get());
  auto* const in = static_cast<unsigned*>(input.get());
  std::fill_n(out, kernel.output_words, 0);
  std::copy(kernel.input.begin(), kernel.input.end(), in);
  run(function, out, in);
  return {out, out + kernel.output_words};
}

words interpreted_module::launch(const kernel_case& kernel) {
  return with_buffers(kernel, [&](cudaFunction_t function, unsigned* out, unsigned* in) {
    int n = kernel.n;
    std::array<void*, 3> arguments{static_cast<void*>(&out), static_cast<void*>(&in), &n};
    cuda_->launch(function, kernel.config, arguments.data(), "launching the original");
  });
}

template <class Run>
words interpreted_module::with_call(const kernel_case& kernel, const Run& run) {
  return with_buffers(kernel, [&](cudaFunction_t function, unsigned* out, unsigned* in) {
    if (!last_kernel_ || last_kernel_->loaded != function) {
      last_kernel_ = std::make_unique<detail::given_ptx>();
      last_kernel_->text = ptx_;
      last_kernel_->loaded = function;
    }
    report_ = detail::with_rewritten_call(
        is_registered_ ? this : nullptr, is_registered_ ? nullptr : last_kernel_.get(),
        kernel.config, [&](const detail::rewritten_call& call) { return run(call, out, in); }, out,
        in, kernel.n);
  });
}

words interpreted_module::run_job(const kernel_case& kernel, const chunked::options& options) {
  return with_call(kernel, [&](const detail::rewritten_call& call, unsigned* out, unsigned* in) {
    chunked::options own = options;
    own.checkpoint.keep(out, kernel.output_words).input(in, kernel.input.size());
    return run_interpreted(*cuda_, call, own);
  });
}

words interpreted_module::run_queued_job(const kernel_case& kernel,
                                         const chunked::options& options) {
  if (!graphs_) graphs_ = std::make_unique<interpreted_graphs>(*cuda_);
  return with_call(kernel, [&](const detail::rewritten_call& call, unsigned*, unsigned*) {
    chunked::queued_job job = queue_interpreted(*cuda_, *graphs_, call, options);
    if (after_queueing) after_queueing();
    return job.wait();
  });
}

void interpreted_module::register_kernel(const std::string& name,
                                         std::vector<detail::ptx_source> sources) {
  cuda_->register_kernel(this, module_, name, std::move(sources));
  is_registered_ = true;
}

unsigned* interpreted_module::variable(const std::string& name) const {
  const auto found = cuda_->find_variable(module_, name);
  if (!found) throw interpreter_error("the module has no variable " + name);
  return static_cast<unsigned*>(found->address);
}

std::size_t interpreted_module::static_shared_bytes(const std::string& kernel) const {
  return cuda_->attributes(cuda_->find_function(module_, kernel)).sharedSizeBytes;
}

interpreted_gpu test_gpu(unsigned seed) {
  interpreted_gpu gpu;
  gpu.seed = seed;
  gpu.instruction_limit = 50'000'000;
  return gpu;
}

chunked::options quiet(chunked::duration budget, bool stress, chunked::suspend_in loops) {
  chunked::options options{budget};
  options.stress = stress;
  options.suspend_in = loops;
  options.on_warning = [](const chunked::warning& /*warning*/) {};
  return options;
}

}  // namespace test
