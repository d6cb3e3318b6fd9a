#pragma once

#include <chunked/detail/nvtx.hpp>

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
