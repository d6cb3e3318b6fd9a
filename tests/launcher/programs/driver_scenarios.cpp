// A program that is linked with the driver and NVRTC, and that loads nvJitLink as Python does.

#include <launcher/programs/scenario.hpp>

#include <cuda.h>
#include <nvrtc.h>

#include <dlfcn.h>

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <fstream>
#include <string>
#include <utility>
#include <vector>

/// The toolkit may declare only a later form.
// NOLINTNEXTLINE(readability-identifier-naming,readability-redundant-declaration)
extern "C" CUresult cuCtxCreate_v2(CUcontext* made, unsigned flags, CUdevice device);

namespace {

using scenario::blocks;
using scenario::check;
using scenario::threads;

/// Its loop is chaotic, so one product that is rounded otherwise changes every bit. As PTX it has a
/// multiplication and an addition, which ptxas may fuse or not.
std::string source_with(const std::string& constant) {
  return R"(extern "C" __global__ void churn(float* values, int trips) {
    float x = float(blockIdx.x * blockDim.x + threadIdx.x) / 64;
    for (int i = 0; i < trips; ++i) { asm("mul.f32 %0, %0, %0;" : "+f"(x)); x -= )" +
         constant + "f; }\n values[blockIdx.x * blockDim.x + threadIdx.x] = x; }";
}

void start() {
  CUcontext context = nullptr;
  check(cuInit(0));
  check(cuDevicePrimaryCtxRetain(&context, 0));
  check(cuCtxSetCurrent(context));
}

std::string architecture(const char* kind) {
  int major = 0;
  int minor = 0;
  check(cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 0));
  check(cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 0));
  return std::string("-arch=") + kind + std::to_string(10 * major + minor);
}

template <class GetSize, class Get>
std::string compile(const std::string& source, const std::vector<std::string>& options,
                    GetSize get_size, Get get) {
  std::vector<const char*> texts;
  texts.reserve(options.size());
  for (const std::string& one : options) texts.push_back(one.c_str());
  nvrtcProgram program = nullptr;
  check(nvrtcCreateProgram(&program, source.c_str(), "churn.cu", 0, nullptr, nullptr));
  check(nvrtcCompileProgram(program, static_cast<int>(texts.size()), texts.data()));
  std::size_t size = 0;
  check(get_size(program, &size));
  std::string result(size, '\0');
  check(get(program, result.data()));
  check(nvrtcDestroyProgram(&program));
  return result;
}

/// It is also left where the stand-in driver looks for what machine code does.
std::string ptx_with(const std::string& constant = "1.9") {
  std::string ptx =
      compile(source_with(constant), {architecture("compute_")}, nvrtcGetPTXSize, nvrtcGetPTX);
  ptx.pop_back();
  std::ofstream("machine_code.ptx") << ptx;
  return ptx;
}

struct churn_arguments {
  CUdeviceptr values{};
  int trips;

  explicit churn_arguments(int of_loop) : trips(of_loop) {
    check(cuMemAlloc(&values, sizeof(unsigned) * scenario::words));
  }

  void launch(CUfunction function, CUstream stream, bool is_packed = false) {
    std::size_t size = sizeof values + sizeof trips;
    void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, this, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                     CU_LAUNCH_PARAM_END};
    void* arguments[] = {&values, &trips};
    // NOLINTNEXTLINE(readability-suspicious-call-argument)
    check(cuLaunchKernel(function, blocks, 1, 1, threads, 1, 1, 0, stream,
                         is_packed ? nullptr : arguments, is_packed ? extra : nullptr));
  }

  CUgraph capture(CUfunction function) {
    CUgraph graph = nullptr;
    check(cuStreamBeginCapture(CU_STREAM_PER_THREAD, CU_STREAM_CAPTURE_MODE_GLOBAL));
    launch(function, CU_STREAM_PER_THREAD);
    check(cuStreamEndCapture(CU_STREAM_PER_THREAD, &graph));
    return graph;
  }

  void print() const {
    std::vector<unsigned> words(scenario::words);
    check(cuMemcpyAsync(reinterpret_cast<CUdeviceptr>(words.data()), values,
                        sizeof(unsigned) * words.size(), nullptr));
    check(cuCtxSynchronize());
    scenario::print_checksum(words);
  }
};

void run(CUfunction function, int trips, bool is_packed = false) {
  churn_arguments given(trips);
  given.launch(function, nullptr, is_packed);
  given.print();
}

CUfunction churn_in(CUmodule loaded) {
  CUfunction function = nullptr;
  check(cuModuleGetFunction(&function, loaded, "churn"));
  return function;
}

/// The image is gone before the launch.
void load_and_run(std::string image, int trips, bool is_packed = false) {
  CUmodule loaded = nullptr;
  check(cuModuleLoadData(&loaded, image.c_str()));
  image.assign(image.size(), 'x');
  run(churn_in(loaded), trips, is_packed);
  check(cuModuleUnload(loaded));
}

/// Each module is likely to get the handles of the one before.
void reloaded(int trips) {
  start();
  for (const char* const constant : {"1.9", "1.8", "1.7"})
    load_and_run(ptx_with(constant), trips, constant[2] == '8');
}

void unoptimised(int trips) {
  start();
  CUmodule loaded = nullptr;
  CUjit_option option = CU_JIT_OPTIMIZATION_LEVEL;
  void* level = nullptr;
  check(cuModuleLoadDataEx(&loaded, ptx_with().c_str(), 1, &option, &level));
  run(churn_in(loaded), trips);
}

CUfunction start_with_churn() {
  start();
  CUmodule loaded = nullptr;
  check(cuModuleLoadData(&loaded, ptx_with().c_str()));
  return churn_in(loaded);
}

/// It gives the nodes of its kernel other arguments, and leaves all others alone.
void edited_graph(int trips) {
  CUfunction churn = start_with_churn();
  churn_arguments given(trips / 2);
  CUgraph graph = given.capture(churn);
  std::vector<CUgraphNode> nodes(8);
  std::size_t count = nodes.size();
  check(cuGraphGetNodes(graph, nodes.data(), &count));
  nodes.resize(count);
  for (CUgraphNode node : nodes) {
    CUgraphNodeType type{};
    CUDA_KERNEL_NODE_PARAMS launch{};
    check(cuGraphNodeGetType(node, &type));
    if (type == CU_GRAPH_NODE_TYPE_KERNEL) check(cuGraphKernelNodeGetParams(node, &launch));
    void* arguments[] = {&given.values, &trips};
    launch.kernelParams = arguments;
    if (launch.func == churn) check(cuGraphKernelNodeSetParams(node, &launch));
  }
  CUgraphExec instance = nullptr;
  check(cuGraphInstantiate(&instance, graph, 0));
  check(cuGraphLaunch(instance, nullptr));
  given.print();
}

void updated_graph(int trips) {
  CUfunction churn = start_with_churn();
  CUgraphExec instance = nullptr;
  for (const int more : {0, 1}) {
    churn_arguments given(trips + more);
    CUgraph graph = given.capture(churn);
    CUgraphExecUpdateResultInfo outcome{};
    if (instance == nullptr || cuGraphExecUpdate(instance, graph, &outcome) != CUDA_SUCCESS)
      check(cuGraphInstantiate(&instance, graph, 0));
    check(cuGraphDestroy(graph));
    check(cuGraphLaunch(instance, nullptr));
    given.print();
  }
}

void in_contexts(int trips) {
  start();
  CUlibrary library = nullptr;
  CUkernel kernel = nullptr;
  check(cuLibraryLoadData(&library, ptx_with().c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0));
  check(cuLibraryGetKernel(&kernel, library, "churn"));
  run(reinterpret_cast<CUfunction>(kernel), trips);
  for (const bool as_function : {false, true}) {
    CUcontext context = nullptr;
    check(cuCtxCreate_v2(&context, 0, 0));
    auto* function = reinterpret_cast<CUfunction>(kernel);
    if (as_function) check(cuKernelGetFunction(&function, kernel));
    run(function, trips);
    check(cuCtxDestroy(context));
  }
  run(reinterpret_cast<CUfunction>(kernel), trips);
}

void from_nvrtc(int trips) {
  start();
  ptx_with();
  using pair = std::pair<const char*, const char*>;
  for (const auto& [first, second] :
       {pair("-w", "--ptxas-options=--fmad=false"), pair("-G", "-dopt=on")}) {
    load_and_run(compile(source_with("1.9"), {architecture("sm_"), first, second},
                         nvrtcGetCUBINSize, nvrtcGetCUBIN),
                 trips);
  }
  load_and_run(compile(source_with("1.9"), {architecture("sm_")}, nvrtcGetCUBINSize, nvrtcGetCUBIN),
               trips);
}

void from_driver_link(int trips) {
  start();
  std::string ptx = ptx_with();
  CUlinkState linker = nullptr;
  void* cubin = nullptr;
  std::size_t size = 0;
  check(cuLinkCreate(0, nullptr, nullptr, &linker));
  check(cuLinkAddData(linker, CU_JIT_INPUT_PTX, ptx.data(), ptx.size() + 1, "churn", 0, nullptr,
                      nullptr));
  check(cuLinkComplete(linker, &cubin, &size));
  load_and_run({static_cast<const char*>(cubin), size}, trips);
}

template <class... Arguments>
void call_linker(const char* name, Arguments... arguments) {
  static void* const library =
      dlopen(("libnvJitLink.so." + std::to_string(CUDA_VERSION / 1000)).c_str(), RTLD_NOW);
  void* const function = dlsym(library, name);
  check(library == nullptr || function == nullptr || dlerror() != nullptr ? -1 : 0);
  check(reinterpret_cast<int (*)(Arguments...)>(function)(arguments...));
}

void from_nvjitlink(int trips) {
  start();
  const std::string target = architecture("sm_");
  const char* options[] = {target.c_str(), "-lto"};
  for (const bool optimises : {false, true}) {
    const std::string input =
        optimises ? compile(source_with("1.9"), {target, "-dlto"}, nvrtcGetLTOIRSize, nvrtcGetLTOIR)
                  : ptx_with() + '\0';
    void* linker = nullptr;
    std::size_t size = 0;
    call_linker("nvJitLinkCreate", &linker, optimises ? 2U : 1U, options);
    call_linker("nvJitLinkAddData", linker, optimises ? 3 : 2, input.data(), input.size(), "churn");
    call_linker("nvJitLinkComplete", linker);
    call_linker("nvJitLinkGetLinkedCubinSize", linker, &size);
    std::string cubin(size, '\0');
    call_linker("nvJitLinkGetLinkedCubin", linker, cubin.data());
    load_and_run(cubin, trips);
  }
}

/// RTLD_NEXT from here is the first library, be that preloaded or not.
void look_ups(int /*trips*/) {
  for (const char* const name : {"dlsym", "cuLaunchKernel", "cuLinkNothing", "nvJitLinkCreate"}) {
    for (void* const handle : {RTLD_NEXT, RTLD_DEFAULT, dlopen("libm.so.6", RTLD_NOW)}) {
      const void* const first = dlsym(RTLD_DEFAULT, name);
      const void* const found = dlsym(handle, name);
      std::printf("%s: %s, %s\n", name, found == nullptr ? "missing" : "found",
                  dlerror() != nullptr ? "an error" : "no error");
      if (handle == RTLD_NEXT)
        std::printf("the next is the first: %s\n", found == first ? "yes" : "no");
    }
  }
}

}  // namespace

int main(int count, char** arguments) {
  return scenario::run(count, arguments,
                       {{"reloaded", reloaded},
                        {"unoptimised", unoptimised},
                        {"in_contexts", in_contexts},
                        {"edited_graph", edited_graph},
                        {"updated_graph", updated_graph},
                        {"from_nvrtc", from_nvrtc},
                        {"from_driver_link", from_driver_link},
                        {"from_nvjitlink", from_nvjitlink},
                        {"look_ups", look_ups}});
}
