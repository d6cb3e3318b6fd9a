// Takes the place of dlsym. What RTLD_NEXT and RTLD_DEFAULT find depends on the return address, so
// a name without a hook has to reach the C library by a jump. This file is always optimised for
// that.

#include "hooks/dlsym.hpp"

#include "system/symbols.hpp"

#include <dlfcn.h>

#include <atomic>

namespace {

using look_up = void* (*)(void*, const char*) noexcept;

#ifdef __x86_64__
constexpr const char* first_version = "GLIBC_2.2.5";
#else
constexpr const char* first_version = "GLIBC_2.17";
#endif

look_up find_dlsym() {
  static std::atomic<void*> found{};
  if (found == nullptr) found = dlvsym(RTLD_NEXT, "dlsym", first_version);
  return reinterpret_cast<look_up>(found.load());
}

/// A sanitizer looks up the C library's string functions before any of them can be called.
bool may_have_hook(const char* name) {
  return (name[0] == 'c' && name[1] == 'u') || (name[0] == 'n' && name[1] == 'v');
}

}  // namespace

void* chunked_run::system_dlsym(void* handle, const char* name) {
  // Here RTLD_NEXT is to mean the libraries after this one, so this call must not be a jump.
  void* volatile found = find_dlsym()(handle, name);
  return found;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" void* dlsym(void* handle, const char* name) noexcept {
  if (handle != RTLD_NEXT && may_have_hook(name) && chunked_run::has_hook(name))
    return chunked_run::look_up_hooked(handle, name, __builtin_return_address(0));
  return find_dlsym()(handle, name);
}
