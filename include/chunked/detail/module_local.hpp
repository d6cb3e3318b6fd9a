#pragma once

// A program and each of its shared libraries may have a private copy of the CUDA runtime, which
// knows only that module's kernels and last error. The loader would merge their copies of this
// library's functions, and so send one module's kernel to another's runtime. So all code from an
// entry point down to a call of the runtime stands between these two macros. A DLL needs neither.

#if defined(__GNUC__) && !defined(_WIN32)
#define CHUNKED_DETAIL_BEGIN_MODULE_LOCAL _Pragma("GCC visibility push(hidden)")
#define CHUNKED_DETAIL_END_MODULE_LOCAL _Pragma("GCC visibility pop")
#else
#define CHUNKED_DETAIL_BEGIN_MODULE_LOCAL
#define CHUNKED_DETAIL_END_MODULE_LOCAL
#endif
