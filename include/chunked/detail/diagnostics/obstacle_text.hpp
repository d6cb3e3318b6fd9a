#pragma once

#include <chunked/detail/config.hpp>

#include <string>

namespace chunked::detail {

/// Why a launch of a rewritten kernel took too long, as the end of a sentence.
CHUNKED_DETAIL_COLD inline std::string explain_obstacle(const char* obstacle) {
  if (*obstacle == '\0') {
    return "the code between two loops, or saving the threads' state, takes too long. Raise the "
           "budget.";
  }
  return std::string("its threads could not be suspended, since the kernel has ") + obstacle +
         ". Change that, give each launch less work, or raise the budget.";
}

}  // namespace chunked::detail
