// The stand-in driver's modules, libraries and launches. In the place of machine code it runs the
// PTX in the file `machine_code.ptx` of the working folder.

#include <launcher/stand_in/context.hpp>

#include <chunked/detail/fatbin/entries.hpp>
#include <chunked/detail/fatbin/ptx_words.hpp>
#include <chunked/detail/fatbin/unpack.hpp>
#include <chunked/detail/queue/steering_kernel.hpp>

#include <cuda.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <iterator>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
// NOLINTBEGIN(readability-named-parameter)
namespace stand_in {
namespace {

namespace fatbin = chunked::detail::fatbin;

struct library {
  std::string ptx;
  std::map<unsigned long long, CUmodule> modules{};  ///< By the ids of their contexts.
};

struct function_facts {
  CUmodule home;
  std::vector<std::size_t> sizes;
  std::vector<std::size_t> offsets{};
};

/// What is asked while a kernel runs, and so must not wait for the interpreter.
struct handle_tables {
  std::recursive_mutex mutex;
  std::map<CUfunction, function_facts> functions;
  std::map<CUmodule, std::vector<CUfunction>> modules;
  std::map<CUkernel, std::pair<library*, std::string>> kernels;
};

handle_tables& tables() {
  static auto* const one = new handle_tables;
  return *one;
}

std::string ptx_of(const void* image) {
  const char* bytes = static_cast<const char*>(image);
  if (std::strncmp(bytes, "\xB1\x43\x62\x46", 4) == 0)
    std::memcpy(static_cast<void*>(&bytes), bytes + 8, 8);
  if (std::strncmp(bytes, "\x50\xED\x55\xBA", 4) == 0) {
    std::string buffer;
    for (const fatbin::entry& one : fatbin::read_entries({bytes, std::size_t{1} << 30})) {
      if (one.kind == fatbin::entry_kind::ptx)
        return std::string(fatbin::text_at(fatbin::unpack(one, buffer), 0));
    }
  } else if (std::strncmp(bytes, "\177ELF", 4) != 0) {
    return bytes;
  }
  std::ifstream file("machine_code.ptx");
  return {std::istreambuf_iterator<char>(file), {}};
}

CUmodule load(const std::string& ptx) {
  fatbin::function_list names;
  fatbin::add_ptx_functions(ptx, names);
  const std::scoped_lock lock(tables().mutex);
  return current().with_device([&](test::interpreted_cuda& cuda, test::interpreted_graphs& graphs) {
    // The interpreter lets only the kernels that steer reach the host's memory.
    const char* const steering = chunked::detail::steering_kernel_name;
    auto* const loaded = static_cast<CUmodule>(
        names.count(steering) != 0 ? cuda.module_of(graphs.load_kernels(ptx, {steering})[0])
                                   : cuda.load(ptx, 3));
    for (const auto& [name, kind] : names) {
      if (kind != fatbin::function_kind::kernel) continue;
      CUfunction function = tables().modules[loaded].emplace_back(cuda.find_function(loaded, name));
      function_facts& facts =
          tables().functions[function] = {loaded, cuda.parameter_sizes(function)};
      std::size_t end = 0;
      for (const std::size_t size : facts.sizes) {
        const std::size_t alignment = std::min<std::size_t>(size, 8);
        end = facts.offsets.emplace_back((end + alignment - 1) / alignment * alignment) + size;
      }
    }
    return loaded;
  });
}

CUresult launch(CUfunction function, const chunked::detail::launch_config& config,
                void** parameters, void** extra) {
  if (chunked::detail::volume(config.block) > 1024) return CUDA_ERROR_INVALID_VALUE;
  const std::scoped_lock lock(tables().mutex);
  if (tables().functions.count(function) == 0)
    cuKernelGetFunction(&function, reinterpret_cast<CUkernel>(function));
  const function_facts& facts = tables().functions.at(function);
  std::vector<std::vector<char>> values;
  for (std::size_t i = 0; i < facts.sizes.size(); ++i) {
    const char* const value = extra != nullptr ? static_cast<char*>(extra[1]) + facts.offsets[i]
                                               : static_cast<char*>(parameters[i]);
    values.emplace_back(value, value + facts.sizes[i]);
  }
  current().queue(config.stream, [=](test::interpreted_cuda& cuda) mutable {
    std::vector<void*> arguments;
    arguments.reserve(values.size());
    for (std::vector<char>& value : values) arguments.push_back(value.data());
    cuda.launch(function, config, arguments.data(), "launching");
  });
  return CUDA_SUCCESS;
}

}  // namespace

// Modules. As in the real driver, loading and unloading wait for all work in the context.

CHUNKED_STAND_IN(cuModuleLoadDataEx, CUmodule* loaded, const void* image, unsigned, CUjit_option*,
                 void**) {
  current().await_all();
  return give(loaded, load(ptx_of(image)));
}

CHUNKED_STAND_IN(cuModuleLoadData, CUmodule* loaded, const void* image) {
  return cuModuleLoadDataEx(loaded, image, 0, nullptr, nullptr);
}

CHUNKED_STAND_IN(cuModuleUnload, CUmodule loaded) {
  current().await_all();
  const std::scoped_lock lock(tables().mutex);
  for (CUfunction function : tables().modules.at(loaded)) tables().functions.erase(function);
  tables().modules.erase(loaded);
  return on_device([&](auto& cuda, auto&) { cuda.unload(cuda.current_context(), loaded); });
}

CHUNKED_STAND_IN(cuModuleGetFunction, CUfunction* found, CUmodule loaded, const char* name) {
  on_device([&](auto& cuda, auto&) { *found = cuda.find_function(loaded, name); });
  return *found != nullptr ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

CHUNKED_STAND_IN(cuModuleGetGlobal_v2, CUdeviceptr* address, std::size_t* bytes, CUmodule loaded,
                 const char* name) {
  const auto found =
      current().with_device([&](auto& cuda, auto&) { return cuda.find_variable(loaded, name); });
  if (!found) return CUDA_ERROR_NOT_FOUND;
  *bytes = found->bytes;
  return give(address, reinterpret_cast<CUdeviceptr>(found->address));
}

CHUNKED_STAND_IN(cuModuleGetFunctionCount, unsigned* count, CUmodule loaded) {
  const std::scoped_lock lock(tables().mutex);
  return give(count, static_cast<unsigned>(tables().modules.at(loaded).size()));
}

CHUNKED_STAND_IN(cuModuleEnumerateFunctions, CUfunction* found, unsigned count, CUmodule loaded) {
  const std::scoped_lock lock(tables().mutex);
  std::copy_n(tables().modules.at(loaded).begin(), count, found);
  return CUDA_SUCCESS;
}

// Libraries.

CHUNKED_STAND_IN(cuLibraryLoadData, CUlibrary* loaded, const void* image, CUjit_option*, void**,
                 unsigned, CUlibraryOption*, void**, unsigned) {
  return give(loaded, reinterpret_cast<CUlibrary>(new library{ptx_of(image)}));
}

CHUNKED_STAND_IN(cuLibraryGetKernel, CUkernel* found, CUlibrary loaded, const char* name) {
  const std::scoped_lock lock(tables().mutex);
  *found = reinterpret_cast<CUkernel>(new char);
  tables().kernels[*found] = {reinterpret_cast<library*>(loaded), name};
  return CUDA_SUCCESS;
}

CHUNKED_STAND_IN(cuKernelGetFunction, CUfunction* found, CUkernel kernel) {
  const std::scoped_lock lock(tables().mutex);
  const auto& [of, name] = tables().kernels.at(kernel);
  CUmodule& loaded = of->modules[current().id];
  if (loaded == nullptr) loaded = load(of->ptx);
  return cuModuleGetFunction(found, loaded, name.c_str());
}

// Functions.

CHUNKED_STAND_IN(cuFuncLoad, CUfunction) { return CUDA_SUCCESS; }

CHUNKED_STAND_IN(cuFuncGetModule, CUmodule* found, CUfunction function) {
  const std::scoped_lock lock(tables().mutex);
  const auto known = tables().functions.find(function);
  return known != tables().functions.end() ? give(found, known->second.home)
                                           : CUDA_ERROR_INVALID_HANDLE;
}

CHUNKED_STAND_IN(cuFuncGetName, const char** name, CUfunction function) {
  return on_device([&](auto& cuda, auto&) { *name = cuda.name_of(function); });
}

CHUNKED_STAND_IN(cuFuncGetParamInfo, CUfunction function, std::size_t index, std::size_t* offset,
                 std::size_t* size) {
  const std::scoped_lock lock(tables().mutex);
  const function_facts& facts = tables().functions.at(function);
  if (index >= facts.sizes.size()) return CUDA_ERROR_INVALID_VALUE;
  *offset = facts.offsets[index];
  return give(size, facts.sizes[index]);
}

CHUNKED_STAND_IN(cuFuncGetAttribute, int* value, CUfunction_attribute which, CUfunction function) {
  const cudaFuncAttributes all =
      current().with_device([&](auto& cuda, auto&) { return cuda.attributes(function); });
  const std::vector<int> in_order{all.maxThreadsPerBlock,
                                  static_cast<int>(all.sharedSizeBytes),
                                  static_cast<int>(all.constSizeBytes),
                                  static_cast<int>(all.localSizeBytes),
                                  all.numRegs,
                                  all.ptxVersion,
                                  all.binaryVersion,
                                  all.cacheModeCA,
                                  all.maxDynamicSharedSizeBytes,
                                  all.preferredShmemCarveout};
  return give(value, which < in_order.size() ? in_order[which] : 0);
}

CHUNKED_STAND_IN(cuFuncSetAttribute, CUfunction, CUfunction_attribute, int) { return CUDA_SUCCESS; }

CHUNKED_STAND_IN(cuOccupancyMaxActiveBlocksPerMultiprocessor, int* blocks, CUfunction function,
                 int threads, std::size_t shared_bytes) {
  return on_device([&](auto& cuda, auto&) {
    *blocks = cuda.blocks_per_multiprocessor(function, threads, shared_bytes);
  });
}

// Launches.

CHUNKED_STAND_IN(cuLaunchKernel, CUfunction function, unsigned grid_x, unsigned grid_y,
                 unsigned grid_z, unsigned block_x, unsigned block_y, unsigned block_z,
                 unsigned shared_bytes, CUstream stream, void** parameters, void** extra) {
  const chunked::detail::launch_config config{
      {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes, stream};
  CUstreamCaptureStatus capture{};
  cuStreamIsCapturing(stream, &capture);
  if (capture == CU_STREAM_CAPTURE_STATUS_NONE) return launch(function, config, parameters, extra);
  CUmodule home = nullptr;
  if (cuFuncGetModule(&home, function) != CUDA_SUCCESS)
    cuKernelGetFunction(&function, reinterpret_cast<CUkernel>(function));
  return on_device([&](auto&, test::interpreted_graphs& graphs) {
    const auto so_far = graphs.capture_of(stream).value_or(chunked::detail::stream_capture{});
    graphs.continue_after(stream, graphs.add_kernel(so_far.graph, so_far.last,
                                                    {nullptr, function, config, parameters}));
  });
}

CHUNKED_STAND_IN(cuLaunchKernel_ptsz, CUfunction function, unsigned grid_x, unsigned grid_y,
                 unsigned grid_z, unsigned block_x, unsigned block_y, unsigned block_z,
                 unsigned shared_bytes, CUstream stream, void** parameters, void** extra) {
  return cuLaunchKernel(function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes,
                        stream != nullptr ? stream : CU_STREAM_PER_THREAD, parameters, extra);
}

CHUNKED_STAND_IN(cuLaunchCooperativeKernel, CUfunction function, unsigned grid_x, unsigned grid_y,
                 unsigned grid_z, unsigned block_x, unsigned block_y, unsigned block_z,
                 unsigned shared_bytes, CUstream stream, void** parameters) {
  return launch(function,
                {{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes, stream, true},
                parameters, nullptr);
}

/// It takes no notice of attributes.
CHUNKED_STAND_IN(cuLaunchKernelEx, const CUlaunchConfig* given, CUfunction function,
                 void** parameters, void** extra) {
  return cuLaunchKernel(function, given->gridDimX, given->gridDimY, given->gridDimZ,
                        given->blockDimX, given->blockDimY, given->blockDimZ, given->sharedMemBytes,
                        given->hStream, parameters, extra);
}

}  // namespace stand_in
// NOLINTEND(readability-named-parameter)
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
