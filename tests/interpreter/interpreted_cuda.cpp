#include <interpreter/device.hpp>
#include <interpreter/interpreted_cuda.hpp>
#include <interpreter/program.hpp>

#include <chunked/detail/diagnostics/cuda_failure.hpp>
#include <chunked/detail/kernel/workspace_lease.hpp>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <map>
#include <utility>

namespace test {
namespace {

namespace detail = chunked::detail;
using interpreter::address_of;
using interpreter::memory_use;

constexpr int threads_per_multiprocessor = 2048;
constexpr std::size_t shared_without_opt_in = std::size_t{48} << 10;

/// Starts far from the numbers of the block simulator, which may be in the same program.
std::atomic<detail::context_id> last_interpreted_context{detail::context_id{1} << 32};

/// What a cudaFunction_t points to.
struct loaded_kernel {
  const interpreter::function* code;
  detail::module_api::shared_settings settings;
};

/// What a module_handle points to.
struct loaded_module {
  std::unique_ptr<interpreter::program> code;
  std::map<std::string, loaded_kernel> kernels;
};

struct registered_kernel {
  cudaFunction_t function;
  std::vector<detail::ptx_source> sources;
};

chunked::duration& recorded_time(cudaEvent_t event) {
  return *reinterpret_cast<chunked::duration*>(event);
}

}  // namespace

struct interpreted_cuda::state {
  explicit state(const interpreted_gpu& gpu) : device(gpu) {}

  loaded_module& module_at(module_handle handle) {
    const auto found = modules.find(handle);
    if (found == modules.end()) interpreter::fail("a module is used that is not loaded");
    return found->second;
  }

  loaded_kernel& kernel_at(cudaFunction_t function) {
    for (auto& [handle, loaded] : modules) {
      for (auto& [name, kernel] : loaded.kernels) {
        if (static_cast<void*>(&kernel) == function) return kernel;
      }
    }
    interpreter::fail("a function is used that is in no loaded module");
  }

  interpreter::device device;
  std::map<module_handle, loaded_module> modules;
  unsigned modules_ever{};
  std::map<const void*, registered_kernel> registered;
  std::vector<interpreted_launch> launches;
  /// Those that are never destroyed go with the context.
  std::map<cudaEvent_t, std::unique_ptr<chunked::duration>> events;
};

interpreted_cuda::interpreted_cuda(const interpreted_gpu& gpu)
    : state_(std::make_unique<state>(gpu)), context_(++last_interpreted_context) {}

interpreted_cuda::~interpreted_cuda() { free_idle_memory(); }

void interpreted_cuda::register_kernel(const void* host_address, module_handle loaded,
                                       const std::string& name,
                                       std::vector<detail::ptx_source> sources) {
  cudaFunction_t function = find_function(loaded, name);
  if (function == nullptr) interpreter::fail("the module has no kernel " + name);
  state_->registered[host_address] = {function, std::move(sources)};
}

void interpreted_cuda::set_alarm(chunked::duration time, std::function<void()> ring) {
  state_->device.alarm_ns = time.count() * 1e9;
  state_->device.alarm = std::move(ring);
}

interpreted_gpu& interpreted_cuda::gpu() { return state_->device.gpu; }

std::vector<interpreted_launch>& interpreted_cuda::launches() { return state_->launches; }

std::string& interpreted_cuda::printed() { return state_->device.printed; }

std::size_t interpreted_cuda::allocated_bytes() const {
  return state_->device.memory.bytes_used_for(memory_use::allocated);
}

std::size_t interpreted_cuda::loaded_modules() const { return state_->modules.size(); }

std::vector<std::size_t> interpreted_cuda::parameter_sizes(cudaFunction_t function) const {
  std::vector<std::size_t> sizes;
  for (const auto& each : state_->kernel_at(function).code->kernel_parameters)
    sizes.push_back(each.bytes);
  return sizes;
}

void interpreted_cuda::lend(const void* memory, std::size_t bytes) {
  state_->device.memory.lend(static_cast<std::byte*>(const_cast<void*>(memory)), bytes);
}

void interpreted_cuda::end_loans() { state_->device.memory.end_loans(); }

void interpreted_cuda::free_idle_memory() { detail::workspace_lease::free_idle(*this); }

chunked::duration interpreted_cuda::host_time() const {
  return chunked::duration(state_->device.now_ns * 1e-9);
}

void interpreted_cuda::spend_on_host(chunked::duration time) {
  state_->device.spend(time.count() * 1e9 + 1);
}

cudaFunction_t interpreted_cuda::function_of(const void* kernel) {
  const auto found = state_->registered.find(kernel);
  if (found == state_->registered.end())
    check(cudaErrorInvalidDeviceFunction, "finding the kernel");
  return found->second.function;
}

std::vector<detail::ptx_source> interpreted_cuda::sources_of(const void* kernel,
                                                             cudaFunction_t /*function*/) {
  const auto found = state_->registered.find(kernel);
  if (found == state_->registered.end() || found->second.sources.empty()) {
    throw chunked::error(chunked::failure::misuse, "the kernel was registered with no PTX.");
  }
  return found->second.sources;
}

detail::module_handle interpreted_cuda::load(const std::string& ptx, unsigned optimisation) {
  load_levels.push_back(optimisation);
  loaded_module loaded{
      std::make_unique<interpreter::program>(on_load ? on_load(ptx) : ptx, state_->device.memory,
                                             state_->modules_ever++),
      {}};
  if (loaded.code->architecture > gpu().architecture)
    check(cudaErrorInvalidPtx, "loading PTX for a newer device");
  const std::size_t usual_shared = std::min(shared_without_opt_in, gpu().shared_per_multiprocessor);
  for (const auto& each : loaded.code->functions) {
    if (!each->is_kernel || each->code.empty()) continue;
    if (each->static_shared_bytes > shared_without_opt_in) {
      interpreter::fail(each->name + " has too much static shared memory");
    }
    const std::size_t dynamic = usual_shared - std::min(usual_shared, each->static_shared_bytes);
    loaded.kernels[each->name] = {each.get(), {static_cast<int>(dynamic), -1}};
  }
  module_handle handle = loaded.code.get();
  state_->modules.emplace(handle, std::move(loaded));
  return handle;
}

void interpreted_cuda::unload(const detail::cuda_context& context, module_handle loaded) noexcept {
  if (context.id == context_) state_->modules.erase(loaded);
}

cudaFunction_t interpreted_cuda::find_function(module_handle loaded, const std::string& name) {
  auto& kernels = state_->module_at(loaded).kernels;
  const auto found = kernels.find(name);
  return found == kernels.end() ? nullptr : reinterpret_cast<cudaFunction_t>(&found->second);
}

std::optional<detail::device_variable> interpreted_cuda::find_variable(module_handle loaded,
                                                                       const std::string& name) {
  for (const interpreter::module_variable& each : state_->module_at(loaded).code->variables) {
    if (each.name == name) return detail::device_variable{each.data, each.bytes};
  }
  return std::nullopt;
}

detail::module_handle interpreted_cuda::module_of(cudaFunction_t function) {
  return state_->kernel_at(function).code->owner;
}

const char* interpreted_cuda::name_of(cudaFunction_t function) {
  return state_->kernel_at(function).code->name.c_str();
}

cudaFuncAttributes interpreted_cuda::attributes(cudaFunction_t function) {
  const auto& [code, settings] = state_->kernel_at(function);
  cudaFuncAttributes found{};
  found.sharedSizeBytes = code->static_shared_bytes;
  found.constSizeBytes = code->owner->constant_bytes;
  found.localSizeBytes = code->stack_bytes;
  found.maxThreadsPerBlock = static_cast<int>(code->max_threads);
  found.numRegs = 32;
  found.ptxVersion = code->owner->architecture;
  found.binaryVersion = gpu().architecture;
  found.maxDynamicSharedSizeBytes = settings.max_dynamic_bytes;
  found.preferredShmemCarveout = settings.carveout;
  found.requiredClusterWidth = static_cast<int>(code->cluster[0]);
  found.requiredClusterHeight = static_cast<int>(code->cluster[1]);
  found.requiredClusterDepth = static_cast<int>(code->cluster[2]);
  return found;
}

detail::module_api::shared_settings interpreted_cuda::shared_settings_of(cudaFunction_t function) {
  return state_->kernel_at(function).settings;
}

void interpreted_cuda::set_shared_settings(cudaFunction_t function, shared_settings settings) {
  loaded_kernel& kernel = state_->kernel_at(function);
  if (settings.max_dynamic_bytes < 0 ||
      kernel.code->static_shared_bytes + static_cast<std::size_t>(settings.max_dynamic_bytes) >
          gpu().shared_per_multiprocessor) {
    check(cudaErrorInvalidValue, "setting the kernel's shared memory");
  }
  kernel.settings = settings;
}

int interpreted_cuda::blocks_per_multiprocessor(cudaFunction_t function, int threads,
                                                std::size_t shared_bytes) {
  const auto& [code, settings] = state_->kernel_at(function);
  if (threads <= 0 || threads > static_cast<int>(code->max_threads) ||
      shared_bytes > static_cast<std::size_t>(settings.max_dynamic_bytes)) {
    return 0;
  }
  const std::size_t by_shared = gpu().shared_per_multiprocessor /
                                std::max<std::size_t>(code->static_shared_bytes + shared_bytes, 1);
  return std::min(
      static_cast<int>(std::min<std::size_t>(by_shared, gpu().blocks_per_multiprocessor)),
      threads_per_multiprocessor / 32 / ((threads + 31) / 32));
}

void interpreted_cuda::launch(cudaFunction_t function, const detail::launch_config& config,
                              void** arguments, const char* doing) {
  const interpreter::function& code = *state_->kernel_at(function).code;
  const dim3 grid = config.grid;
  const dim3 block = config.block;
  const std::uint64_t threads = detail::volume(block);
  if (detail::volume(grid) == 0 || grid.x > INT32_MAX || grid.y > 65535 || grid.z > 65535 ||
      threads > 1024 || block.z > 64 ||
      (code.required_threads != 0 && code.required_threads != threads)) {
    check(cudaErrorInvalidConfiguration, doing);
  }
  const std::size_t resident = static_cast<std::size_t>(blocks_per_multiprocessor(
                                   function, static_cast<int>(threads), config.shared_bytes)) *
                               gpu().multiprocessors;
  if (resident == 0) check(cudaErrorInvalidValue, doing);
  if (config.cooperative && detail::volume(grid) > resident)
    check(cudaErrorCooperativeLaunchTooLarge, doing);
  const chunked::duration start = host_time();
  const std::uint64_t instructions = run_launch(state_->device, {&code,
                                                                 {grid.x, grid.y, grid.z},
                                                                 {block.x, block.y, block.z},
                                                                 config.shared_bytes,
                                                                 config.cooperative,
                                                                 resident,
                                                                 arguments});
  state_->launches.push_back({code.name, config, start, host_time() - start, instructions});
}

bool interpreted_cuda::deepen_stack(detail::context_id /*context*/, std::size_t more_bytes) {
  stack_requests.push_back(more_bytes);
  return can_deepen_stack;
}

void interpreted_cuda::check(cudaError_t status, const char* doing) {
  if (status != cudaSuccess)
    throw detail::cuda_failure(status, doing, "interpreted", "interpreted");
}

void interpreted_cuda::sleep(std::condition_variable& /*wake*/,
                             std::unique_lock<std::mutex>& /*lock*/, chunked::duration time) {
  // The alarm stays silent, because it may need the lock.
  state_->device.now_ns += time.count() * 1e9 + 1;
}

int interpreted_cuda::attribute(cudaDeviceAttr which) {
  switch (which) {
    case cudaDevAttrMultiProcessorCount:
      return static_cast<int>(gpu().multiprocessors);
    case cudaDevAttrMaxBlocksPerMultiprocessor:
      return static_cast<int>(gpu().blocks_per_multiprocessor);
    case cudaDevAttrMaxThreadsPerMultiProcessor:
      return threads_per_multiprocessor;
    case cudaDevAttrMaxThreadsPerBlock:
      return 1024;
    case cudaDevAttrWarpSize:
      return 32;
    case cudaDevAttrMaxRegistersPerMultiprocessor:
    case cudaDevAttrMaxRegistersPerBlock:
      return 65536;
    case cudaDevAttrMaxSharedMemoryPerMultiprocessor:
    case cudaDevAttrMaxSharedMemoryPerBlockOptin:
      return static_cast<int>(gpu().shared_per_multiprocessor);
    case cudaDevAttrMaxSharedMemoryPerBlock:
      return static_cast<int>(std::min(shared_without_opt_in, gpu().shared_per_multiprocessor));
    case cudaDevAttrComputeCapabilityMajor:
      return gpu().architecture / 10;
    case cudaDevAttrComputeCapabilityMinor:
      return gpu().architecture % 10;
    case cudaDevAttrClockRate:
      return 2'000'000;
    case cudaDevAttrCooperativeLaunch:
    case cudaDevAttrConcurrentManagedAccess:
      return 1;
    case cudaDevAttrComputePreemptionSupported:
    case cudaDevAttrKernelExecTimeout:
    case cudaDevAttrReservedSharedMemoryPerBlock:
      return 0;
    default:
      interpreter::fail("the interpreter lacks device attribute " + std::to_string(which));
  }
}

cudaFuncAttributes interpreted_cuda::attributes(const void* kernel, const char* /*doing*/) {
  return attributes(function_of(kernel));
}

int interpreted_cuda::blocks_per_multiprocessor(const void* kernel, int threads,
                                                std::size_t shared_bytes) {
  return blocks_per_multiprocessor(function_of(kernel), threads, shared_bytes);
}

detail::symbol interpreted_cuda::name_of(const void* kernel) {
  return {name_of(function_of(kernel))};
}

detail::kernel_traits interpreted_cuda::traits_of(const detail::kernel_handle& /*kernel*/,
                                                  const detail::launch_config& /*config*/,
                                                  void** /*arguments*/,
                                                  detail::context_id /*context*/) {
  return {};
}

void interpreted_cuda::launch(const void* kernel, const detail::launch_config& config,
                              void** arguments, const char* doing) {
  launch(function_of(kernel), config, arguments, doing);
}

void* interpreted_cuda::allocate(std::size_t bytes) {
  void* const memory = try_allocate(bytes, "");
  if (memory == nullptr) check(cudaErrorMemoryAllocation, "allocating the job's state");
  return memory;
}

void* interpreted_cuda::try_allocate(std::size_t bytes, const char* /*doing*/) {
  if (bytes > device_memory_size().free) return nullptr;
  return state_->device.memory.allocate(bytes, memory_use::allocated);
}

void interpreted_cuda::free_allocated(void* memory) noexcept {
  state_->device.memory.release(address_of(memory), memory_use::allocated);
}

void* interpreted_cuda::allocate_mapped(std::size_t bytes) {
  return state_->device.memory.allocate(bytes, memory_use::mapped);
}

void interpreted_cuda::free_mapped(void* memory) noexcept {
  state_->device.memory.release(address_of(memory), memory_use::mapped);
}

detail::memory_size interpreted_cuda::device_memory_size() {
  const std::size_t total = gpu().memory_bytes;
  return {total - std::min(total, allocated_bytes()), total};
}

cudaMemoryType interpreted_cuda::memory_type(const void* address, const char* /*doing*/) {
  const auto* const region = state_->device.memory.find(address_of(address));
  if (region == nullptr) return cudaMemoryTypeUnregistered;
  return region->use == memory_use::mapped ? cudaMemoryTypeHost : cudaMemoryTypeDevice;
}

std::optional<std::size_t> interpreted_cuda::bytes_after(const void* address) {
  const auto* const region = state_->device.memory.find(address_of(address));
  if (region == nullptr) return std::nullopt;
  return address_of(region->data) + region->bytes - address_of(address);
}

void interpreted_cuda::queue_zeroing(void* memory, std::size_t bytes, cudaStream_t /*stream*/) {
  if (bytes > bytes_after(memory).value_or(0)) check(cudaErrorInvalidValue, "clearing");
  std::memset(memory, 0, bytes);
}

void interpreted_cuda::copy(void* to, const void* from, std::size_t bytes, cudaStream_t /*stream*/,
                            const char* doing) {
  if (bytes > bytes_after(to).value_or(bytes) || bytes > bytes_after(from).value_or(bytes)) {
    check(cudaErrorInvalidValue, doing);
  }
  std::memcpy(to, from, bytes);
}

cudaError_t interpreted_cuda::exchange_capture_mode(cudaStreamCaptureMode& mode) noexcept {
  std::swap(mode, capture_mode_);
  return cudaSuccess;
}

cudaEvent_t interpreted_cuda::create_event(detail::event_use /*use*/) {
  auto time = std::make_unique<chunked::duration>();
  auto* const event = reinterpret_cast<cudaEvent_t>(time.get());
  state_->events.emplace(event, std::move(time));
  return event;
}

void interpreted_cuda::destroy(cudaEvent_t event) noexcept { state_->events.erase(event); }

void interpreted_cuda::record(cudaEvent_t event, cudaStream_t /*stream*/, const char* /*doing*/) {
  recorded_time(event) = host_time();
}

chunked::duration interpreted_cuda::time_between(cudaEvent_t earlier, cudaEvent_t later) {
  return recorded_time(later) - recorded_time(earlier);
}

void interpreted_cuda::queue_copy_in(const detail::cuda_context& /*context*/, void* on_device,
                                     const void* mapped, std::size_t bytes,
                                     cudaStream_t /*stream*/) noexcept {
  std::memcpy(on_device, mapped, bytes);
}

}  // namespace test
