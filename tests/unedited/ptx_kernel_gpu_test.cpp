// Kernels that are given as PTX, as by a program that uses NVRTC and the driver API.

#include "job_checks.hpp"

#include <generator/compile_to_ptx.hpp>

#include <cuda.h>
#include <dlfcn.h>

#include <string>

namespace unedited {
namespace {

constexpr const char* tally_source = R"(
  __device__ unsigned launches = 5;
  __constant__ unsigned multiplier = 747796405;

  extern "C" __global__ void tally(unsigned* out, int n, float bias) {
    const unsigned id = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned x = id;
    for (int i = 0; i < n; ++i) x = (x ^ (x >> 15)) * multiplier + 1;
    out[id] = x + (unsigned)bias;
    if (id == 0) out[gridDim.x * blockDim.x] = ++launches;
  }

  extern "C" __global__ void not_this_one(unsigned* out, int, float) { *out = 0; }
)";

constexpr unsigned first_multiplier = 747'796'405;
constexpr int tally_steps = test_steps / 4;

const std::string& tally_ptx() {
  static const std::string ptx = test::compile_to_ptx({tally_source});
  return ptx;
}

words expected_tally(unsigned multiplier, unsigned launches) {
  words values;
  for (unsigned id = 0; id < all_threads; ++id) {
    unsigned x = id;
    for (int i = 0; i < tally_steps; ++i) x = (x ^ (x >> 15U)) * multiplier + 1;
    values.push_back(x + 2);
  }
  values.push_back(launches);
  return values;
}

words tally_job(const chunked::ptx_kernel& kernel) {
  const device_words out{words(all_threads + 1)};
  check_sliced(chunked_launch({test_blocks, test_threads}, test::stressed(), kernel, out.data(),
                              tally_steps, 2.0F));
  return out.to_vector();
}

/// Calls the driver, which the tests do not link, so that they start on a machine that has none.
/// Nothing converts the arguments to the parameters' types.
template <class... Args>
void call_driver(const char* name, Args... arguments) {
  INFO(name);
  static void* const driver = dlopen("libcuda.so.1", RTLD_NOW);
  REQUIRE(driver != nullptr);
  void* const function = dlsym(driver, name);
  REQUIRE(function != nullptr);
  REQUIRE(reinterpret_cast<CUresult (*)(Args...)>(function)(arguments...) == CUDA_SUCCESS);
}

/// Loads the PTX into the current context, and runs it in turn as a job and as one launch.
void check_loaded_function() {
  CUmodule module{};
  CUfunction function{};
  CUdeviceptr multiplier{};
  std::size_t bytes = 0;
  call_driver("cuModuleLoadData", &module, tally_ptx().c_str());
  call_driver("cuModuleGetFunction", &function, module, "tally");
  call_driver("cuModuleGetGlobal_v2", &multiplier, &bytes, module, "multiplier");
  {
    const chunked::ptx_kernel kernel(tally_ptx(), function);
    check_same(tally_job(kernel), expected_tally(first_multiplier, 6));

    const device_words once{words(all_threads + 1)};
    unsigned* out = once.data();
    int steps = tally_steps;
    float bias = 2;
    void* arguments[] = {static_cast<void*>(&out), &steps, &bias};
    call_driver("cuLaunchKernel", function, test_blocks, 1U, 1U, test_threads, 1U, 1U, 0U,
                CUstream{}, &arguments[0], static_cast<void**>(nullptr));
    check_same(once.to_vector(), expected_tally(first_multiplier, 7));

    const unsigned changed = 77;
    call_driver("cuMemcpyHtoD_v2", multiplier, &changed, sizeof changed);
    check_same(tally_job(kernel), expected_tally(changed, 8));

    unsigned launches = 8;
    for (const auto budget : {2ms, 16ms, 100ms}) {
      CAPTURE(budget.count());
      const device_words timed{words(all_threads + 1)};
      constexpr int long_steps = 600 * tally_steps;
      steps = long_steps;
      call_driver("cuLaunchKernel", function, test_blocks, 1U, 1U, test_threads, 1U, 1U, 0U,
                  CUstream{}, &arguments[0], static_cast<void**>(nullptr));
      words expected = once.to_vector();
      expected.back() = launches += 2;
      check_sliced(chunked_launch({test_blocks, test_threads}, test::quiet(budget), kernel,
                                  timed.data(), long_steps, bias));
      check_same(timed.to_vector(), expected);
    }
  }
  call_driver("cuModuleUnload", module);
}

TEST_CASE_METHOD(on_gpu, "a ptx_kernel's own variables last from job to job", "[ptx_kernel]") {
  const chunked::ptx_kernel kernel(tally_ptx(), "tally");
  check_same(tally_job(kernel), expected_tally(first_multiplier, 6));
  check_same(tally_job(kernel), expected_tally(first_multiplier, 7));
  // A copy shares them, and another kernel of the same text does not.
  check_same(tally_job(chunked::ptx_kernel(kernel)), expected_tally(first_multiplier, 8));
  check_same(tally_job({tally_ptx(), "tally"}), expected_tally(first_multiplier, 6));
}

TEST_CASE_METHOD(on_gpu, "a ptx_kernel has new variables after a reset", "[ptx_kernel]") {
  const chunked::ptx_kernel kernel(tally_ptx(), "tally");
  check_same(tally_job(kernel), expected_tally(first_multiplier, 6));
  check(cudaDeviceReset(), "cannot reset the device");
  check_same(tally_job(kernel), expected_tally(first_multiplier, 6));
}

TEST_CASE_METHOD(on_gpu, "a ptx_kernel shares the variables of a loaded function", "[ptx_kernel]") {
  check(cudaSetDevice(0), "cannot use the GPU");
  // The second module may well get the first one's handles.
  check_loaded_function();
  check_loaded_function();
}

TEST_CASE_METHOD(on_gpu, "a ptx_kernel runs in a context that the program made", "[ptx_kernel]") {
  CUdevice device{};
  CUcontext context{};
  call_driver("cuInit", 0U);
  call_driver("cuDeviceGet", &device, 0);
  call_driver("cuCtxCreate_v2", &context, 0U, device);
  check_loaded_function();
  call_driver("cuCtxDestroy_v2", context);
}

TEST_CASE_METHOD(on_gpu, "a ptx_kernel refuses arguments that do not fit", "[ptx_kernel]") {
  const chunked::ptx_kernel kernel(tally_ptx(), "tally");
  const device_words out{words(all_threads + 1)};
  const auto check_arguments = [&](auto... arguments) {
    test::check_misuse("argument", [&] {
      chunked_launch({test_blocks, test_threads}, kernel, out.data(), arguments...);
    });
  };
  check_arguments(10);
  check_arguments(10, 2.0F, 0);
  check_arguments(10, 2.0);
  check_arguments(short{10}, 2.0F);
  CHECK(test::all_equal(out.to_vector(), 0));
  check_same(tally_job(kernel), expected_tally(first_multiplier, 6));
}

TEST_CASE_METHOD(on_gpu, "a ptx_kernel refuses malformed PTX and an unknown name", "[ptx_kernel]") {
  const device_words out{words(all_threads + 1)};
  const auto check_text = [&](const std::string& ptx, const char* name, const char* cause) {
    CAPTURE(ptx.size(), name);
    test::check_misuse(cause, [&] {
      chunked_launch({1, 1}, chunked::ptx_kernel(ptx, name), out.data(), 1, 2.0F);
    });
  };
  const std::string& whole = tally_ptx();
  check_text("", "tally", "PTX");
  check_text(tally_source, "tally", "PTX");
  check_text(whole.substr(0, whole.find("ret;")), "tally", "PTX");
  check_text(whole, "missing_kernel", "missing_kernel");
  CHECK(test::all_equal(out.to_vector(), 0));
}

}  // namespace
}  // namespace unedited
