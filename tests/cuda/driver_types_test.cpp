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
struct counterpart<CUdriverProcAddressQueryResult>
    : stands_for<CUdriverProcAddressQueryResult, cudaDriverEntryPointQueryResult> {};
template <>
struct counterpart<CUDA_GRAPH_INSTANTIATE_PARAMS>
    : stands_for<CUDA_GRAPH_INSTANTIATE_PARAMS, cudaGraphInstantiateParams> {};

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
#if CUDA_VERSION >= 12040
  STATIC_CHECK(declares<own::get_function_name, PFN_cuFuncGetName_v12030>);
  STATIC_CHECK(declares<own::count_functions, PFN_cuModuleGetFunctionCount_v12040>);
  STATIC_CHECK(declares<own::list_functions, PFN_cuModuleEnumerateFunctions_v12040>);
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

TEST_CASE("the runtime's request to instantiate a graph has the layout of the driver's") {
  using ours = cudaGraphInstantiateParams;
  using theirs = CUDA_GRAPH_INSTANTIATE_PARAMS;
  STATIC_CHECK(offsetof(ours, flags) == offsetof(theirs, flags));
  STATIC_CHECK(offsetof(ours, uploadStream) == offsetof(theirs, hUploadStream));
  STATIC_CHECK(offsetof(ours, errNode_out) == offsetof(theirs, hErrNode_out));
  STATIC_CHECK(offsetof(ours, result_out) == offsetof(theirs, result_out));
}
