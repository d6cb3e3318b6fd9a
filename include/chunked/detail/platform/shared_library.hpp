#pragma once

#include <chunked/detail/config.hpp>
#include <chunked/detail/platform/windows_calls.hpp>

#ifndef _WIN32
#include <dlfcn.h>
#endif

namespace chunked::detail {

#ifdef _WIN32
using library_name = const wchar_t*;
#else
using library_name = const char*;
#endif

/// A function of a shared library, which then stays loaded. Null if either is missing. Windows
/// looks for the library beside the program and in the system's folder.
template <class Lazy = void>
CHUNKED_DETAIL_COLD void* library_function(library_name file, const char* name) {
#ifdef _WIN32
  const windows::module_handle library =
      windows::LoadLibraryExW(file, nullptr, windows::load_library_search_default_dirs);
  return library != nullptr ? reinterpret_cast<void*>(windows::GetProcAddress(library, name))
                            : nullptr;
#else
  void* const library = ::dlopen(file, RTLD_NOW);
  return library != nullptr ? ::dlsym(library, name) : nullptr;
#endif
}

/// Keeps the shared library that holds this address, if any does, from being unloaded.
template <class Lazy = void>
CHUNKED_DETAIL_COLD void keep_loaded(const void* address) {
#ifdef _WIN32
  windows::module_handle found = nullptr;
  windows::GetModuleHandleExW(
      windows::get_module_handle_ex_flag_pin | windows::get_module_handle_ex_flag_from_address,
      static_cast<const wchar_t*>(address), &found);
#else
  Dl_info found{};
  if (::dladdr(address, &found) != 0)
    ::dlopen(found.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
#endif
}

}  // namespace chunked::detail
