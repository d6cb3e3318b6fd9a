#pragma once

#include <map>
#include <string>

namespace chunked::detail::fatbin {

enum class function_kind {
  kernel,
  internal,  ///< A device function that only its own file can call.
  external,  ///< One that a device link may use for other files too.
};

/// The functions that a file defines, by their mangled names.
using function_list = std::map<std::string, function_kind>;

template <class Lazy = void>
bool defines(const function_list& functions, const std::string& name, function_kind kind) {
  const auto found = functions.find(name);
  return found != functions.end() && found->second == kind;
}

}  // namespace chunked::detail::fatbin
