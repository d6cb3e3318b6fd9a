#pragma once

#include <chunked/detail/entry/shapes.hpp>

#include <cuda.h>

#include <cstddef>
#include <optional>
#include <string_view>

namespace chunked_run {

/// What stream 0 means to the function that the program has called.
enum class default_stream { legacy, per_thread };

/// One call of any of the driver's functions that launch a kernel.
struct launch_request {
  CUfunction handle{};  ///< Or a CUkernel.
  chunked::detail::launch_config config;
  void** parameters{};
  void** extra{};
  std::optional<int> unknown_attribute{};

  void name_stream(default_stream meaning) {
    if (config.stream == nullptr && meaning == default_stream::per_thread)
      config.stream = CU_STREAM_PER_THREAD;
  }

  /// The arguments in one piece, if the call gives them so. Otherwise it is empty.
  [[nodiscard]] std::string_view packed_arguments() const {
    const char* begin = nullptr;
    const std::size_t* size = nullptr;
    for (void** pair = extra; pair != nullptr && pair[0] != CU_LAUNCH_PARAM_END; pair += 2) {
      if (pair[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) {
        begin = static_cast<const char*>(pair[1]);
      } else if (pair[0] == CU_LAUNCH_PARAM_BUFFER_SIZE) {
        size = static_cast<const std::size_t*>(pair[1]);
      } else {
        return {};
      }
    }
    return begin != nullptr && size != nullptr ? std::string_view(begin, *size)
                                               : std::string_view();
  }
};

inline launch_request request_for(const CUlaunchConfig& given, CUfunction handle, void** parameters,
                                  void** extra) {
  launch_request request{handle,
                         {{given.gridDimX, given.gridDimY, given.gridDimZ},
                          {given.blockDimX, given.blockDimY, given.blockDimZ},
                          given.sharedMemBytes,
                          given.hStream},
                         parameters,
                         extra};
  for (unsigned i = 0; i < given.numAttrs; ++i) {
    const CUlaunchAttribute& one = given.attrs[i];
    const bool does_nothing = one.id == CU_LAUNCH_ATTRIBUTE_IGNORE ||
                              (one.id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION &&
                               one.value.programmaticStreamSerializationAllowed == 0);
    if (one.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) {
      request.config.cooperative = one.value.cooperative != 0;
    } else if (!does_nothing) {
      request.unknown_attribute = one.id;
    }
  }
  return request;
}

}  // namespace chunked_run
