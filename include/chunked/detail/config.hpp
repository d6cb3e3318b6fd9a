#pragma once

// What the library needs of a compiler, and how it is being built. Each public header includes this
// one first, so that a compiler's first error names what is missing.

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

// The public headers declare the engine's functions, and detail/engine/ defines them. By default
// each source file gets the definitions as inline functions, but only in its host pass. Under
// CHUNKED_COMPILED, the one source file that includes <chunked/engine.hpp> has them.
#ifdef CHUNKED_COMPILED
#define CHUNKED_DETAIL_ENGINE_FUNCTION
#else
#define CHUNKED_DETAIL_ENGINE_FUNCTION inline
#ifndef __CUDA_ARCH__
#define CHUNKED_DETAIL_INCLUDES_ENGINE
#endif
#endif

// A template parameter named Lazy has no meaning, and is always void. It keeps a header-only source
// file from compiling the class or function unless it uses it. Being inline is not enough for a
// class with virtual functions, since GCC compiles every one that it can see, in case it can guess
// the target of a call. So a source file compiles the rewriter only if it launches a kernel with no
// slice, sharing only if it makes a work_share, and checkpoints only if it passes options (see
// no_options).

// A program and each of its shared libraries may have a private copy of the CUDA runtime, which
// knows only that module's kernels and last error. The loader would merge their copies of this
// library's functions, and so send one module's kernel to another's runtime. So code stands between
// these two macros if it calls the runtime, lies on the way from an entry point to runtime_api, or
// holds state of the module. Code that is handed a cuda_api may be merged. A DLL needs neither.
#if defined(__GNUC__) && !defined(_WIN32)
#define CHUNKED_DETAIL_BEGIN_MODULE_LOCAL _Pragma("GCC visibility push(hidden)")
#define CHUNKED_DETAIL_END_MODULE_LOCAL _Pragma("GCC visibility pop")
#else
#define CHUNKED_DETAIL_BEGIN_MODULE_LOCAL
#define CHUNKED_DETAIL_END_MODULE_LOCAL
#endif

// For code that a job runs seldom or never, on which the optimiser should spend little time.
#ifdef __GNUC__
#define CHUNKED_DETAIL_COLD __attribute__((cold))
#else
#define CHUNKED_DETAIL_COLD
#endif
