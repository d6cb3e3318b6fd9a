#pragma once

#include <dlfcn.h>
#include <link.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// Finds functions past the ones that this library puts in their place, and the files that they are
// in.
namespace chunked_run {

/// The C library's dlsym. It may be called before any constructor has run.
void* system_dlsym(void* handle, const char* name);

/// The program, or one of its shared libraries.
struct loaded_file {
  const char* path{};  ///< Empty for the program, and null if no file is at the address.

  [[nodiscard]] std::string_view name() const {
    const std::string_view whole = path != nullptr ? path : "";
    return whole.substr(whole.rfind('/') + 1);
  }
};

/// dladdr would also search the file's symbols, of which there may be a million.
inline loaded_file file_at(const void* address) {
  struct search {
    std::uintptr_t address;
    loaded_file found;
  } state{reinterpret_cast<std::uintptr_t>(address), {}};
  dl_iterate_phdr(
      [](dl_phdr_info* file, std::size_t /*size*/, void* argument) {
        search& own = *static_cast<search*>(argument);
        for (std::size_t i = 0; i < file->dlpi_phnum; ++i) {
          const auto& segment = file->dlpi_phdr[i];
          if (segment.p_type == PT_LOAD &&
              own.address - (file->dlpi_addr + segment.p_vaddr) < segment.p_memsz) {
            own.found.path = file->dlpi_name;
          }
        }
        return own.found.path != nullptr ? 1 : 0;
      },
      &state);
  return state.found;
}

inline bool is_in_this_library(const void* address) {
  return file_at(address).path == file_at(reinterpret_cast<const void*>(&system_dlsym)).path;
}

/// What a library that is loaded, or one that it needs, defines under this name. Null for none.
inline void* symbol_in(const char* library, const char* name, int flags = 0) {
  if (library == nullptr || *library == '\0') return nullptr;
  void* const handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD | flags);
  if (handle == nullptr) return nullptr;
  void* const found = system_dlsym(handle, name);
  dlclose(handle);
  return found != nullptr && !is_in_this_library(found) ? found : nullptr;
}

/// What the code at `caller` would get for this name without this library. Null for nothing.
inline void* symbol_for(const void* caller, const char* name) {
  // The caller's own comes first, since a process may have two versions of a library.
  void* const own = symbol_in(file_at(caller).path, name);
  return own != nullptr ? own : system_dlsym(RTLD_NEXT, name);
}

/// The same from any library that is loaded, for when the return address is not in the real caller.
inline void* symbol_anywhere(const char* name) {
  std::vector<std::string> paths;
  dl_iterate_phdr(
      [](dl_phdr_info* file, std::size_t /*size*/, void* argument) {
        static_cast<std::vector<std::string>*>(argument)->emplace_back(file->dlpi_name);
        return 0;
      },
      &paths);
  for (const std::string& path : paths) {
    if (void* const found = symbol_in(path.c_str(), name)) return found;
  }
  return nullptr;
}

/// The kernels of NVIDIA's libraries are left alone, since their licence forbids taking their code
/// apart.
inline bool is_nvidias_library(const loaded_file& file) {
  bool is_known = false;
  for (const std::string_view start :
       {"libcublas",  "libcuda.",  "libcudnn",    "libcudss",    "libcufft",      "libcufile",
        "libcupti",   "libcurand", "libcusolver", "libcusparse", "libcustatevec", "libcutensor",
        "libnccl",    "libnpp",    "libnvblas",   "libnvcomp",   "libnvcuvid",    "libnvidia-",
        "libnvinfer", "libnvjpeg", "libnvoptix",  "libnvshmem"}) {
    is_known = is_known || file.name().substr(0, start.size()) == start;
  }
  return is_known;
}

}  // namespace chunked_run
