#pragma once

// This comes before all other headers, so that a compiler's first error names what is missing.

#if __cplusplus < 201703L && (!defined(_MSVC_LANG) || _MSVC_LANG < 201703L)
#error "chunked needs C++17 or later. Compile with -std=c++17."
#endif

#if !defined(__cpp_exceptions) && !defined(_CPPUNWIND) && !defined(__CUDA_ARCH__)
#error "chunked reports errors as exceptions. Compile without -fno-exceptions, or with /EHsc."
#endif

#include <cuda_runtime_api.h>

#include <cstddef>

#if CUDART_VERSION < 12000
#error "chunked needs the headers of CUDA 12.0 or later."
#endif

#if defined(_GLIBCXX_RELEASE) && _GLIBCXX_RELEASE < 11
#error "chunked needs the standard library of GCC 11 or later, for <charconv> with a double."
#endif
