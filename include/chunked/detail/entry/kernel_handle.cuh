#pragma once

#include <chunked/detail/config.hpp>
#include <chunked/detail/device/close_slice.cuh>
#include <chunked/detail/entry/kernel_call.hpp>

// What only the compiler of the user's source file can tell or give the engine.

#define CHUNKED_DETAIL_QUOTE(number) #number
#define CHUNKED_DETAIL_VERSION_TEXT(first, second, third) \
  CHUNKED_DETAIL_QUOTE(first) "." CHUNKED_DETAIL_QUOTE(second) "." CHUNKED_DETAIL_QUOTE(third)

CHUNKED_DETAIL_BEGIN_MODULE_LOCAL
namespace chunked::detail {

// The kernels are templates, so that every source file may define them.

template <unsigned Threads>
__global__ void __launch_bounds__(Threads, 1)
    close_slice_kernel(slice_view view, slice_record* record) {
  if (view.state != nullptr) close_slice(view, *record);
}

template <class Word>
__global__ void shared_start_kernel(Word* address) {
  __shared__ Word first;
  *address = __cvta_generic_to_shared(&first);
}

/// Source files may differ in their compiler and its flags, and the linker keeps one copy of each
/// function. So the compiler is a default template argument of the function that the user calls.
template <bool IsClang, int Major, int Minor, int Patch, bool Debug, bool Relocatable>
struct compiled_by {
  static kernel_handle describe(const void* kernel) {
    constexpr unsigned closing_threads = 256;
    // Each source file has its own copy of these kernels, and each copy would be loaded. A variable
    // that the compiler cannot fold keeps all callers to one, wherever this is inlined.
    static helper_kernels helpers{
        reinterpret_cast<const void*>(&close_slice_kernel<closing_threads>), closing_threads,
        reinterpret_cast<const void*>(&shared_start_kernel<word>)};
    return {kernel, text, Relocatable, &helpers};
  }

  /// The compiler's name, version and flags. It depends only on what the template's arguments stand
  /// for, so all copies that the linker may merge are equal.
  static constexpr const char* text =
#ifdef __NVCC__
      "nvcc " CHUNKED_DETAIL_VERSION_TEXT(__CUDACC_VER_MAJOR__, __CUDACC_VER_MINOR__,
                                          __CUDACC_VER_BUILD__)
#else
      "clang " CHUNKED_DETAIL_VERSION_TEXT(__clang_major__, __clang_minor__, __clang_patchlevel__)
#endif
#ifdef __CUDACC_DEBUG__
          " -G"
#endif
#if defined(__CUDACC_RDC__) || defined(__CLANG_RDC__)
          " -rdc"
#endif
      ;
};

#ifdef __CUDACC_DEBUG__
constexpr bool is_debug_here = true;
#else
constexpr bool is_debug_here = false;
#endif

#if defined(__CUDACC_RDC__) || defined(__CLANG_RDC__)
constexpr bool is_relocatable_here = true;
#else
constexpr bool is_relocatable_here = false;
#endif

#ifdef __NVCC__
using compiler_here = compiled_by<false, __CUDACC_VER_MAJOR__, __CUDACC_VER_MINOR__,
                                  __CUDACC_VER_BUILD__, is_debug_here, is_relocatable_here>;
#else
using compiler_here = compiled_by<true, __clang_major__, __clang_minor__, __clang_patchlevel__,
                                  is_debug_here, is_relocatable_here>;
#endif

}  // namespace chunked::detail
CHUNKED_DETAIL_END_MODULE_LOCAL
