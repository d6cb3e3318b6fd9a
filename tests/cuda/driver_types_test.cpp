// The engine's declarations of the driver's interface, against the toolkit's.

#include <chunked/detail/cuda/driver_types.hpp>

#include <catch2/catch_test_macros.hpp>

#include <cuda.h>
#include <cudaTypedefs.h>

#include <cstddef>
#include <type_traits>

namespace {

namespace own = chunked::detail::driver_types;

/// The type that the engine passes where the driver takes a T.
template <class T>
struct counterpart {
  using type = T;
};
template <class T>
using counterpart_t = typename counterpart<T>::type;

template <class T>
struct counterpart<T*> {
  using type = counterpart_t<T>*;
};
template <class Result, class... Params>
struct counterpart<Result(Params...)> {
  using type = counterpart_t<Result>(counterpart_t<Params>...);
};

template <class Driver, class Own>
struct stands_for {
  static_assert(sizeof(Driver) == sizeof(Own) && alignof(Driver) == alignof(Own));
  using type = Own;
};
template <>
struct counterpart<CUresult> : stands_for<CUresult, cudaError_t> {};
template <>
struct counterpart<CUcontext> : stands_for<CUcontext, own::context> {};
template <>
struct counterpart<CUmodule> : stands_for<CUmodule, own::module_handle> {};
template <>
struct counterpart<CUpointer_attribute> : stands_for<CUpointer_attribute, own::pointer_attribute> {
};
template <>
struct counterpart<CUjit_option> : stands_for<CUjit_option, own::jit_option> {};
template <>
struct counterpart<CUfunction_attribute>
    : stands_for<CUfunction_attribute, own::function_attribute> {};
template <>
struct counterpart<CUstreamCaptureMode> : stands_for<CUstreamCaptureMode, cudaStreamCaptureMode> {};
template <>
struct counterpart<CUdriverProcAddressQueryResult>
    : stands_for<CUdriverProcAddressQueryResult, cudaDriverEntryPointQueryResult> {};
template <>
struct counterpart<CUDA_GRAPH_INSTANTIATE_PARAMS>
    : stands_for<CUDA_GRAPH_INSTANTIATE_PARAMS, cudaGraphInstantiateParams> {};

template <>
struct counterpart<CUstreamCaptureStatus>
    : stands_for<CUstreamCaptureStatus, cudaStreamCaptureStatus> {};
template <>
struct counterpart<const CUDA_KERNEL_NODE_PARAMS_v2>
    : stands_for<CUDA_KERNEL_NODE_PARAMS_v2, const own::kernel_node> {};
#if CUDA_VERSION >= 12040
template <>
struct counterpart<CUgraphNodeParams> : stands_for<CUgraphNodeParams, own::loop_node> {};
template <>
struct counterpart<const CUgraphEdgeData*> : stands_for<const CUgraphEdgeData*, const void*> {};
#endif

template <class Own, class Driver>
constexpr bool declares = std::is_same_v<Own, counterpart_t<Driver>>;

template <class Own, class Driver>
constexpr bool same_number(Own ours, Driver theirs) {
  return static_cast<long long>(ours) == static_cast<long long>(theirs);
}

}  // namespace

TEST_CASE("the driver's functions are declared as the toolkit declares them") {
  STATIC_CHECK(declares<own::look_up, PFN_cuGetProcAddress_v12000>);
  STATIC_CHECK(declares<own::get_context, PFN_cuCtxGetCurrent_v4000>);
  STATIC_CHECK(declares<own::get_context_id, PFN_cuCtxGetId_v12000>);
  STATIC_CHECK(declares<own::push_context, PFN_cuCtxPushCurrent_v4000>);
  STATIC_CHECK(declares<own::pop_context, PFN_cuCtxPopCurrent_v4000>);
  STATIC_CHECK(declares<own::get_pointer_attribute, PFN_cuPointerGetAttribute_v4000>);
  STATIC_CHECK(declares<own::get_module, PFN_cuFuncGetModule_v11000>);
  STATIC_CHECK(declares<own::instantiate_graph, PFN_cuGraphInstantiateWithParams_v12000>);
  STATIC_CHECK(declares<own::get_version, PFN_cuDriverGetVersion_v2020>);
  STATIC_CHECK(declares<own::load_module, PFN_cuModuleLoadDataEx_v2010>);
  STATIC_CHECK(declares<own::unload_module, PFN_cuModuleUnload_v2000>);
  STATIC_CHECK(declares<own::get_function, PFN_cuModuleGetFunction_v2000>);
  STATIC_CHECK(declares<own::get_variable, PFN_cuModuleGetGlobal_v3020>);
  STATIC_CHECK(declares<own::get_function_attribute, PFN_cuFuncGetAttribute_v2020>);
  STATIC_CHECK(declares<own::set_function_attribute, PFN_cuFuncSetAttribute_v9000>);
  STATIC_CHECK(declares<own::get_occupancy, PFN_cuOccupancyMaxActiveBlocksPerMultiprocessor_v6050>);
  STATIC_CHECK(declares<own::launch_kernel, PFN_cuLaunchKernel_v4000>);
  STATIC_CHECK(declares<own::launch_cooperative_kernel, PFN_cuLaunchCooperativeKernel_v9000>);
  STATIC_CHECK(declares<own::get_capture, PFN_cuStreamGetCaptureInfo_v11030>);
  STATIC_CHECK(declares<own::set_capture, PFN_cuStreamUpdateCaptureDependencies_v11030>);
  STATIC_CHECK(declares<own::get_dependencies, PFN_cuGraphNodeGetDependencies_v10000>);
  STATIC_CHECK(declares<own::add_kernel, PFN_cuGraphAddKernelNode_v12000>);
  STATIC_CHECK(declares<own::set_kernel, PFN_cuGraphExecKernelNodeSetParams_v12000>);
  STATIC_CHECK(declares<own::exchange_capture_mode, PFN_cuThreadExchangeStreamCaptureMode_v10010>);
#if CUDA_VERSION >= 12040
  STATIC_CHECK(declares<own::load_function, PFN_cuFuncLoad_v12040>);
  STATIC_CHECK(declares<own::get_function_name, PFN_cuFuncGetName_v12030>);
  STATIC_CHECK(declares<own::count_functions, PFN_cuModuleGetFunctionCount_v12040>);
  STATIC_CHECK(declares<own::list_functions, PFN_cuModuleEnumerateFunctions_v12040>);
  STATIC_CHECK(declares<own::create_condition, PFN_cuGraphConditionalHandleCreate_v12030>);
  STATIC_CHECK(declares<own::add_node, PFN_cuGraphAddNode_v12030>);
#endif
}

TEST_CASE("the numbers that the driver is given and gives back are the toolkit's") {
  STATIC_CHECK(same_number(cudaSuccess, CUDA_SUCCESS));
  STATIC_CHECK(same_number(own::default_look_up, CU_GET_PROC_ADDRESS_DEFAULT));
  STATIC_CHECK(
      same_number(own::pointer_attribute::range_start, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR));
  STATIC_CHECK(same_number(own::pointer_attribute::range_size, CU_POINTER_ATTRIBUTE_RANGE_SIZE));
  STATIC_CHECK(
      same_number(cudaGraphInstantiateFlagDeviceLaunch, CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH));
  STATIC_CHECK(same_number(cudaGraphInstantiateNodeOperationNotSupported,
                           CUDA_GRAPH_INSTANTIATE_NODE_OPERATION_NOT_SUPPORTED));
}

TEST_CASE("the numbers for modules and their functions are the toolkit's") {
  using attribute = own::function_attribute;
  STATIC_CHECK(same_number(attribute::max_threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK));
  STATIC_CHECK(same_number(attribute::shared_bytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES));
  STATIC_CHECK(same_number(attribute::constant_bytes, CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES));
  STATIC_CHECK(same_number(attribute::local_bytes, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES));
  STATIC_CHECK(same_number(attribute::registers, CU_FUNC_ATTRIBUTE_NUM_REGS));
  STATIC_CHECK(same_number(attribute::ptx_version, CU_FUNC_ATTRIBUTE_PTX_VERSION));
  STATIC_CHECK(same_number(attribute::binary_version, CU_FUNC_ATTRIBUTE_BINARY_VERSION));
  STATIC_CHECK(same_number(attribute::cache_mode_ca, CU_FUNC_ATTRIBUTE_CACHE_MODE_CA));
  STATIC_CHECK(same_number(attribute::max_dynamic_shared_bytes,
                           CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES));
  STATIC_CHECK(
      same_number(attribute::carveout, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT));
  STATIC_CHECK(
      same_number(attribute::cluster_size_must_be_set, CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET));
  STATIC_CHECK(same_number(attribute::cluster_width, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH));
  STATIC_CHECK(same_number(attribute::cluster_height, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT));
  STATIC_CHECK(same_number(attribute::cluster_depth, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH));
  STATIC_CHECK(same_number(own::jit_option::error_log, CU_JIT_ERROR_LOG_BUFFER));
  STATIC_CHECK(same_number(own::jit_option::error_log_size, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES));
  STATIC_CHECK(same_number(own::jit_option::optimisation, CU_JIT_OPTIMIZATION_LEVEL));
  STATIC_CHECK(same_number(cudaStreamCaptureModeRelaxed, CU_STREAM_CAPTURE_MODE_RELAXED));
  STATIC_CHECK(same_number(cudaErrorInvalidValue, CUDA_ERROR_INVALID_VALUE));
  STATIC_CHECK(same_number(cudaErrorInvalidResourceHandle, CUDA_ERROR_INVALID_HANDLE));
  STATIC_CHECK(same_number(cudaErrorSymbolNotFound, CUDA_ERROR_NOT_FOUND));
  STATIC_CHECK(same_number(cudaErrorInvalidPtx, CUDA_ERROR_INVALID_PTX));
  STATIC_CHECK(same_number(cudaErrorInvalidSource, CUDA_ERROR_INVALID_SOURCE));
  STATIC_CHECK(same_number(cudaErrorInvalidKernelImage, CUDA_ERROR_INVALID_IMAGE));
  STATIC_CHECK(same_number(cudaErrorNoKernelImageForDevice, CUDA_ERROR_NO_BINARY_FOR_GPU));
  STATIC_CHECK(same_number(cudaErrorUnsupportedPtxVersion, CUDA_ERROR_UNSUPPORTED_PTX_VERSION));
}

TEST_CASE("the runtime's request to instantiate a graph has the layout of the driver's") {
  using ours = cudaGraphInstantiateParams;
  using theirs = CUDA_GRAPH_INSTANTIATE_PARAMS;
  STATIC_CHECK(offsetof(ours, flags) == offsetof(theirs, flags));
  STATIC_CHECK(offsetof(ours, uploadStream) == offsetof(theirs, hUploadStream));
  STATIC_CHECK(offsetof(ours, errNode_out) == offsetof(theirs, hErrNode_out));
  STATIC_CHECK(offsetof(ours, result_out) == offsetof(theirs, result_out));
}

TEST_CASE("the parameters of a graph's nodes have the layout of the driver's") {
  using kernel = CUDA_KERNEL_NODE_PARAMS_v2;
  STATIC_CHECK(offsetof(own::kernel_node, grid) == offsetof(kernel, gridDimX));
  STATIC_CHECK(offsetof(own::kernel_node, block) == offsetof(kernel, blockDimX));
  STATIC_CHECK(offsetof(own::kernel_node, shared_bytes) == offsetof(kernel, sharedMemBytes));
  STATIC_CHECK(offsetof(own::kernel_node, arguments) == offsetof(kernel, kernelParams));
  STATIC_CHECK(same_number(cudaStreamCaptureStatusActive, CU_STREAM_CAPTURE_STATUS_ACTIVE));
  STATIC_CHECK(same_number(cudaStreamSetCaptureDependencies, CU_STREAM_SET_CAPTURE_DEPENDENCIES));
#if CUDA_VERSION >= 12040
  using loop = own::loop_node;
  STATIC_CHECK(offsetof(loop, condition) == offsetof(CUgraphNodeParams, conditional.handle));
  STATIC_CHECK(offsetof(loop, loop_type) == offsetof(CUgraphNodeParams, conditional.type));
  STATIC_CHECK(offsetof(loop, body_count) == offsetof(CUgraphNodeParams, conditional.size));
  STATIC_CHECK(offsetof(loop, bodies) == offsetof(CUgraphNodeParams, conditional.phGraph_out));
  STATIC_CHECK(offsetof(loop, owner) == offsetof(CUgraphNodeParams, conditional.ctx));
  STATIC_CHECK(same_number(loop{}.node_type, CU_GRAPH_NODE_TYPE_CONDITIONAL));
  STATIC_CHECK(same_number(loop{}.loop_type, CU_GRAPH_COND_TYPE_WHILE));
  STATIC_CHECK(same_number(own::assigns_default, CU_GRAPH_COND_ASSIGN_DEFAULT));
#endif
}
