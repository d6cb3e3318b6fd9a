#pragma once

#include <cuda_runtime_api.h>

// Each source file chooses what a null stream means, but the linker keeps one copy of the library's
// functions for all. So a null stream is given its name in the user's own call. The choice has to
// be a template argument there, or that function would be merged too.

namespace chunked::detail {

enum class default_stream { legacy, per_thread };

#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
constexpr default_stream default_stream_here = default_stream::per_thread;
#else
constexpr default_stream default_stream_here = default_stream::legacy;
#endif

inline cudaStream_t named_stream(cudaStream_t stream, default_stream meaning) {
  if (stream != nullptr) return stream;
  return meaning == default_stream::per_thread ? cudaStreamPerThread : cudaStreamLegacy;
}

}  // namespace chunked::detail
