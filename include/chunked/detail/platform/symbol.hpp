#pragma once

#include <chunked/detail/config.hpp>
#include <chunked/detail/entry/job_call.hpp>
#include <chunked/detail/platform/build_marks.hpp>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#if __has_include(<cxxabi.h>)
#include <cxxabi.h>
#endif

namespace chunked::detail {

/// The name stays mangled where the C++ library cannot do this, as with Microsoft's.
inline std::string demangle(const char* mangled) {
#if __has_include(<cxxabi.h>)
  const std::unique_ptr<char, void (*)(void*)> text(
      abi::__cxa_demangle(mangled, nullptr, nullptr, nullptr), std::free);
  if (text) return text.get();
#endif
  return mangled;
}

/// The name as it stands in the source, or an empty one. nvcc marks what is local to a source file
/// with a hash of the file's path, which is left out so that a rebuild keeps the name.
CHUNKED_DETAIL_COLD inline std::string source_name(
    symbol name, std::string (*demangler)(const char*) = demangle) {
  if (name.mangled == nullptr) return {};
  constexpr std::string_view static_mark = "__nv_static_";
  std::string_view mangled = name.mangled;
  if (mangled.substr(0, static_mark.size()) == static_mark) {
    // Then come the length of the file's name, and that name between two underscores.
    char* end = nullptr;
    const std::size_t length = std::strtoul(name.mangled + static_mark.size(), &end, 10);
    mangled = end;
    mangled.remove_prefix((std::min)(length + 2, mangled.size()));
  }
  std::string text(mangled);
  if (name.is_type || text.rfind("_Z", 0) == 0) text = demangler(text.c_str());
  for (std::size_t at = text.find("_INTERNAL_"); at != std::string::npos;
       at = text.find("_INTERNAL_", at + 1)) {
    const std::size_t end = text.find_first_of(":(<>, ", at);
    const bool starts_name = at == 0 || text.find_first_of(":(<&* ", at - 1) == at - 1;
    if (starts_name && end != std::string::npos && text[end] == ':') text.erase(at, end + 2 - at);
  }
  return without_build_marks(std::move(text));
}

}  // namespace chunked::detail
