#pragma once

#include <string>
#include <vector>

namespace chunked::detail {

/// The PTX that a kernel was built from.
struct ptx_source {
  /// The first has the kernel. The others are the files that it was linked with, under -rdc.
  std::vector<std::string> units;
  /// What ptxas was told for the first, as on its command line.
  std::string ptxas_options;
};

}  // namespace chunked::detail
