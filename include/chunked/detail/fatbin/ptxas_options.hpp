#pragma once

#include <chunked/detail/config.hpp>

#include <algorithm>
#include <cstddef>
#include <string_view>

namespace chunked::detail::fatbin {

/// Takes the next option or value off a command line. Empty at the end.
template <class Lazy = void>
std::string_view take_option(std::string_view& options) {
  options.remove_prefix((std::min)(options.find_first_not_of(" ="), options.size()));
  const std::string_view word = options.substr(0, options.find_first_of(" ="));
  options.remove_prefix(word.size());
  return word;
}

/// Whether ptxas, given these options, fuses a mul and an add that have no rounding mode. That
/// changes the result's bits. It does not under --fmad false, nor when it does not optimise.
template <class Lazy = void>
CHUNKED_DETAIL_COLD bool fuses_multiplies(std::string_view options) {
  bool may_fuse = true;
  bool optimises = true;
  bool compiles_fast = false;
  for (std::string_view word; !(word = take_option<Lazy>(options)).empty();) {
    if (word == "-g" || word == "--device-debug") return false;
    if (word == "-fmad" || word == "--fmad") {
      may_fuse = take_option<Lazy>(options) != "false";
    } else if (word == "-Ofc" || word == "--Ofast-compile") {
      compiles_fast = take_option<Lazy>(options) == "max";
    } else if (word == "-O" || word == "--opt-level") {
      optimises = take_option<Lazy>(options) != "0";
    } else if (word.size() == 3 && word[0] == '-' && word[1] == 'O') {
      optimises = word[2] != '0';
    }
  }
  return may_fuse && optimises && !compiles_fast;
}

}  // namespace chunked::detail::fatbin
