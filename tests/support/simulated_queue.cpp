// The part of simulated_cuda that queues jobs. It takes long to optimise, and runs little.

#include <interpreter/interpreted_cuda.hpp>
#include <interpreter/interpreted_graphs.hpp>
#include <support/simulated_cuda.hpp>

#include <chunked/detail/queue/queued_calls.hpp>

namespace test {

struct simulated_cuda::queue_parts {
  explicit queue_parts(simulated_cuda& cuda)
      : graphs(for_steering,
               {[](const void* code) { return static_cast<const kernel*>(code)->parameter_sizes; },
                [&cuda](const chunked::detail::graph_kernel& node) {
                  cuda.launch(node.address, node.config, node.arguments, "running a graph");
                }}) {}

  interpreted_cuda for_steering;
  interpreted_graphs graphs;
};

interpreted_graphs& simulated_cuda::graphs() {
  if (!queue_) queue_ = std::make_shared<queue_parts>(*this);
  return queue_->graphs;
}

chunked::queued_job simulated_cuda::queue(const chunked::detail::kernel_call& erased,
                                          const chunked::options& options) {
  slice_ = nullptr;
  return chunked::detail::access::make_on_host<chunked::queued_job>(
      chunked::detail::queue_edited_job<void>(graphs(), {*this, erased, limits()}, &options));
}

}  // namespace test
