#pragma once

// Toolkits before 12.9 also have the header of NVTX 2, which needs a library and cannot share a
// source file with that of NVTX 3. If the program has included it, there are no ranges. If it does
// so later, the guard leaves it with NVTX 3, which has the same calls.
// On Windows it would bring <windows.h>, so there the program has to include it.
#if !defined(_WIN32) && !defined(NVTX_DISABLE) && !defined(NVTX_VERSION) && \
    __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>
#define NVTOOLSEXT_H_
#endif

#include <cstdint>
#include <optional>

namespace chunked::detail {

/// Shows the running slice to a profiler, as an NVTX range.
class slice_trace {
 public:
  slice_trace() = default;
  slice_trace(const slice_trace&) = delete;
  slice_trace& operator=(const slice_trace&) = delete;
  ~slice_trace() { end(); }

  /// Does nothing if a range is open.
  void begin() {
#if defined(NVTX_VERSION) && NVTX_VERSION >= 3
    // NVTX would start by itself, but ThreadSanitizer takes two threads doing so for a race.
    [[maybe_unused]] static const bool is_started = (nvtxInitialize(nullptr), true);
    if (!range_) range_ = nvtxRangeStartA("chunked slice");
#endif
  }

  void end() {
#if defined(NVTX_VERSION) && NVTX_VERSION >= 3
    if (range_) nvtxRangeEnd(*range_);
#endif
    range_.reset();
  }

 private:
  std::optional<std::uint64_t> range_;
};

}  // namespace chunked::detail
