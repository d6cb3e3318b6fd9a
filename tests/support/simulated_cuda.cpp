#include <support/simulated_cuda.hpp>

#include <chunked/detail/device/close_slice.cuh>
#include <chunked/detail/kernel/kernel_jobs.hpp>
#include <chunked/detail/range/range_job.hpp>

#include <atomic>
#include <cstring>
#include <new>
#include <stdexcept>

// The runtime leaves this type incomplete.
struct CUevent_st {  // NOLINT(readability-identifier-naming)
  chunked::duration recorded{};
};

namespace test {
namespace {

namespace detail = chunked::detail;

constexpr std::align_val_t alignment{256};

std::atomic<detail::context_id> last_context{0};

}  // namespace

detail::kernel_limits simulated_cuda::limits() const {
  // Blocks with a partial warp, and on some devices short bands, so that a quick test has several.
  return {gpu_.ring_log2, gpu_.ring_log2, 33, gpu_.seed % 2 == 0 ? 3U : 4096U};
}

simulated_cuda::simulated_cuda(const simulated_gpu& gpu)
    : gpu_(gpu),
      simulator_(gpu),
      random_(gpu.seed),
      context_(++last_context),
      closing_{0,
               [](void** arguments) {
                 const auto& view = *static_cast<detail::slice_view*>(arguments[0]);
                 if (view.state == nullptr) return;
                 close_slice(view, **static_cast<detail::slice_record**>(arguments[1]));
               },
               {sizeof(detail::slice_view), sizeof(void*)}},
      shared_start_{0,
                    [this](void** arguments) {
                      **static_cast<detail::word**>(arguments[0]) = gpu_.shared_start;
                    }},
      helpers_{&closing_, 3, &shared_start_} {
  if (gpu.interrupt_ns != 0) simulator_.alarm() = {0, [this] { interrupt_at_random(); }};
}

simulated_cuda::~simulated_cuda() { free_idle_memory(); }

chunked::report simulated_cuda::run(const detail::kernel_call& erased,
                                    const chunked::options& options) {
  slice_ = erased.slice.value;
  return run_call(detail::launch_job{*this, erased, limits()}, &options);
}

chunked::report simulated_cuda::run(const detail::item_call& erased,
                                    const chunked::options& options) {
  slice_ = erased.slice.value;
  return run_call(detail::item_job{*this, erased, limits()}, &options);
}

chunked::report simulated_cuda::for_each_range(
    std::uint64_t count, const chunked::options& options,
    const std::function<void(std::uint64_t, std::uint64_t)>& enqueue) {
  const auto range = [&](std::uint64_t begin, std::uint64_t end, chunked::loop_break /*stop*/) {
    enqueue(begin, end);
  };
  const detail::range_call erased{
      {count}, detail::describe_callee(enqueue, true), detail::range_function(&range)};
  return run_call(detail::range_job{*this, erased}, &options);
}

void simulated_cuda::free_idle_memory() { detail::workspace_lease::free_idle(*this); }

std::size_t simulated_cuda::allocated_bytes() const {
  std::size_t sum = 0;
  for (const auto& [begin, bytes] : allocations_) sum += bytes;
  return sum;
}

chunked::duration simulated_cuda::host_time() const {
  return std::chrono::nanoseconds(simulator_.now_ns());
}

void simulated_cuda::spend_on_host(chunked::duration time) {
  simulator_.idle(static_cast<std::uint64_t>(time.count() * 1e9) + 1);
}

void simulated_cuda::check(cudaError_t status, const char* doing) {
  if (status != cudaSuccess) throw detail::cuda_failure(status, doing, "simulated", "simulated");
}

void simulated_cuda::sleep(std::condition_variable& /*wake*/,
                           std::unique_lock<std::mutex>& /*lock*/, chunked::duration time) {
  spend_on_host(time);
}

int simulated_cuda::attribute(cudaDeviceAttr which) {
  switch (which) {
    case cudaDevAttrMultiProcessorCount:
      return static_cast<int>(gpu_.resident);
    case cudaDevAttrMaxBlocksPerMultiprocessor:
      return static_cast<int>(gpu_.declared_crowding);
    case cudaDevAttrMaxThreadsPerMultiProcessor:
      return 32 * block_warps_;
    case cudaDevAttrMaxRegistersPerMultiprocessor:
    case cudaDevAttrMaxSharedMemoryPerMultiprocessor:
      return 1 << 24;
    case cudaDevAttrCooperativeLaunch:
    case cudaDevAttrConcurrentManagedAccess:
      return 1;
    case cudaDevAttrComputePreemptionSupported:
      return 0;
    default:
      throw std::logic_error("the simulator lacks an attribute");
  }
}

cudaFuncAttributes simulated_cuda::attributes(const void* code, const char* /*doing*/) {
  cudaFuncAttributes found{};
  found.sharedSizeBytes = static_cast<const kernel*>(code)->static_bytes;
  found.maxDynamicSharedSizeBytes = 1 << 20;
  found.maxThreadsPerBlock = 1024;
  found.numRegs = 64;
  found.localSizeBytes = 1024;
  return found;
}

int simulated_cuda::blocks_per_multiprocessor(const void* /*code*/, int threads,
                                              std::size_t /*shared_bytes*/) {
  block_warps_ = (threads + 31) / 32;
  return 1;
}

detail::kernel_traits simulated_cuda::traits_of(const detail::kernel_handle& /*code*/,
                                                const detail::launch_config& /*config*/,
                                                void** /*arguments*/,
                                                detail::context_id /*context*/) {
  return {};
}

void simulated_cuda::launch(const void* code, const detail::launch_config& config, void** arguments,
                            const char* /*doing*/) {
  const kernel& launched = *static_cast<const kernel*>(code);
  if (slice_ != nullptr && &launched != &closing_ && &launched != &shared_start_) {
    // Both kinds of slice begin with their view.
    view_ = *static_cast<const detail::slice_view*>(slice_);
    // An interrupt may also reach the next slice before it starts.
    if (gpu_.interrupt_ns != 0 && view_.state->interrupted + 1 == view_.number &&
        random_() % 2 == 0) {
      view_.state->interrupted = view_.number;
    }
  }
  simulator_.launch(
      {config.grid, config.block, launched.static_bytes, config.shared_bytes, config.cooperative},
      [&] { launched.thread(arguments); });
}

void simulated_cuda::interrupt_at_random() {
  if (view_.state != nullptr) view_.state->interrupted = view_.number;
  simulator_.alarm().time_ns = simulator_.now_ns() + random_() % gpu_.interrupt_ns;
}

void* simulated_cuda::allocate(std::size_t bytes) {
  void* const memory = try_allocate(bytes, "");
  if (memory == nullptr) check(cudaErrorMemoryAllocation, "allocating the job's state");
  return memory;
}

void* simulated_cuda::try_allocate(std::size_t bytes, const char* /*doing*/) {
  if (bytes > device_memory_size().free) return nullptr;
  void* const memory = std::memset(::operator new(bytes, alignment), 0xA5, bytes);
  allocations_.emplace(static_cast<std::byte*>(memory), bytes);
  return memory;
}

void simulated_cuda::free_allocated(void* memory) noexcept {
  allocations_.erase(static_cast<std::byte*>(memory));
  ::operator delete(memory, alignment);
}

detail::memory_size simulated_cuda::device_memory_size() {
  return {gpu_.memory_bytes - allocated_bytes(), gpu_.memory_bytes};
}

cudaMemoryType simulated_cuda::memory_type(const void* address, const char* /*doing*/) {
  return bytes_after(address) ? cudaMemoryTypeDevice : cudaMemoryTypeUnregistered;
}

std::optional<std::size_t> simulated_cuda::bytes_after(const void* address) {
  auto found = allocations_.upper_bound(static_cast<const std::byte*>(address));
  if (found == allocations_.begin()) return std::nullopt;
  const auto [begin, bytes] = *--found;
  const std::size_t offset =
      reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(begin);
  return offset < bytes ? std::optional(bytes - offset) : std::nullopt;
}

void simulated_cuda::queue_zeroing(void* memory, std::size_t bytes, cudaStream_t /*stream*/) {
  if (bytes > bytes_after(memory).value_or(0)) check(cudaErrorInvalidValue, "clearing");
  std::memset(memory, 0, bytes);
}

void simulated_cuda::copy(void* to, const void* from, std::size_t bytes, cudaStream_t /*stream*/,
                          const char* doing) {
  if (bytes > bytes_after(to).value_or(bytes) || bytes > bytes_after(from).value_or(bytes)) {
    check(cudaErrorInvalidValue, doing);
  }
  std::memcpy(to, from, bytes);
}

cudaError_t simulated_cuda::exchange_capture_mode(cudaStreamCaptureMode& mode) noexcept {
  std::swap(mode, capture_mode_);
  return cudaSuccess;
}

cudaEvent_t simulated_cuda::create_event(detail::event_use /*use*/) { return new CUevent_st; }

void simulated_cuda::destroy(cudaEvent_t event) noexcept { delete event; }

void simulated_cuda::record(cudaEvent_t event, cudaStream_t /*stream*/, const char* /*doing*/) {
  event->recorded = host_time();
}

chunked::duration simulated_cuda::time_between(cudaEvent_t earlier, cudaEvent_t later) {
  return later->recorded - earlier->recorded;
}

void simulated_cuda::queue_copy_in(const detail::cuda_context& /*context*/, void* on_device,
                                   const void* mapped, std::size_t bytes,
                                   cudaStream_t /*stream*/) noexcept {
  std::memcpy(on_device, mapped, bytes);
}

}  // namespace test
