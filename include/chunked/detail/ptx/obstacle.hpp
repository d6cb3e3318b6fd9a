#pragma once

#include <string>

namespace chunked::detail::ptx {

/// Where a launch of a kernel can end.
enum class slicing {
  in_loops,        ///< Threads are suspended.
  between_blocks,  ///< A block that has started runs to its end.
  not_at_all,      ///< The original kernel runs, as one launch.
};

/// Something in a kernel that limits its slicing. A pass throws it, and the rewriter falls back to
/// the slicing that it allows.
struct obstacle {
  slicing allows{};
  /// Completes the sentence "the kernel has ...".
  std::string construct;
};

[[noreturn]] inline void allow_only(slicing most, const std::string& construct) {
  // NOLINTNEXTLINE(bugprone-std-exception-baseclass): it never leaves the rewriter
  throw obstacle{most, construct};
}

}  // namespace chunked::detail::ptx
