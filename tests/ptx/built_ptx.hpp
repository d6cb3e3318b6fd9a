#pragma once

#include <ptx/ptx_text.hpp>
#include <support/scratch_folder.hpp>

#include <chunked/detail/fatbin/entries.hpp>
#include <chunked/detail/fatbin/unpack.hpp>

#include <cstddef>
#include <stdexcept>
#include <string>
#include <string_view>

namespace test {

/// The first PTX with this name in it, in a binary that is built for the tests, whatever
/// architecture that is for.
inline std::string ptx_in(const std::string& binary, const std::string& name) {
  namespace fatbin = chunked::detail::fatbin;
  const std::string bytes = read_file(std::string(CHUNKED_TEST_PROGRAMS) + "/ptx/" + binary);
  constexpr std::string_view start("\x50\xED\x55\xBA\x01\x00\x10\x00", 8);
  std::string buffer;
  for (std::size_t at = bytes.find(start); at != std::string::npos;
       at = bytes.find(start, at + 1)) {
    for (const fatbin::entry& one : fatbin::read_entries(std::string_view(bytes).substr(at))) {
      if (one.kind != fatbin::entry_kind::ptx) continue;
      const std::string_view text = fatbin::unpack(one, buffer);
      if (occurrences(text, name) != 0)
        return retargeted(std::string(text.substr(0, text.find('\0'))), 90);
    }
  }
  throw std::runtime_error(binary + " has no PTX of " + name);
}

}  // namespace test
