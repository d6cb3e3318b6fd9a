#pragma once

#include "code/assembler_options.hpp"
#include "code/compiled_code.hpp"
#include "code/compilers.hpp"
#include "hooks/lifetime.hpp"
#include "system/driver.hpp"
#include "system/process.hpp"
#include "system/symbols.hpp"

#include <cuda.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

// The hooks for NVRTC, nvJitLink and the driver's linker.
namespace chunked_run {

/// Runs `note()` after a call of the program's that has succeeded, and returns that call's status.
template <class Status, class Note>
Status compiled(Status status, const void* caller, const Note& note) {
  if (status != 0 || !is_programs_call() || is_nvidias_library(file_at(caller))) return status;
  const own_calls own;
  attempt("keeping a kernel's PTX", note);
  return status;
}

/// @param bytes Null for a file, whose name is then its path.
inline void note_input(const void* linker, int kind, const void* bytes, std::size_t size,
                       const char* name, const std::vector<std::string>& options = {}) {
  if (is_device_runtime(name)) return;
  the<compiled_code>().change_link(linker, [&](link_inputs& link) {
    link.inputs.push_back({kind, bytes != nullptr
                                     ? std::string(static_cast<const char*>(bytes), size)
                                     : contents_of_file(name)});
    link.options.insert(link.options.end(), options.begin(), options.end());
  });
}

/// The functions that the hooks for a look-up by name stand for. A process may have several
/// versions of these libraries, and only the first to be asked gets hooks.
struct found_compilers {
  static inline std::atomic<void*> compile{};
  static inline std::atomic<void*> create_link{};
  static inline std::atomic<void*> add_data{};
  static inline std::atomic<void*> add_file{};
  static inline std::atomic<void*> complete_link{};
};

template <class... Arguments>
int call_found(void* function, Arguments... arguments) {
  return reinterpret_cast<int (*)(Arguments...)>(function)(arguments...);
}

inline int compile_with(void* function, const void* caller, void* program, int count,
                        const char* const* options) {
  return compiled(call_found(function, program, count, options), caller, [&] {
    note_compiled(compiler_library(function), program, {options, options + count});
  });
}

inline int compile_program(void* program, int count, const char* const* options) {
  return compile_with(found_compilers::compile, __builtin_return_address(0), program, count,
                      options);
}

inline int create_link(void** made, std::uint32_t count, const char** options) {
  return compiled(call_found(found_compilers::create_link, made, count, options),
                  __builtin_return_address(0),
                  [&] { the<compiled_code>().begin_link(*made, {options, options + count}); });
}

inline int add_link_data(void* linker, int kind, const void* bytes, std::size_t size,
                         const char* name) {
  return compiled(call_found(found_compilers::add_data, linker, kind, bytes, size, name),
                  __builtin_return_address(0),
                  [&] { note_input(linker, kind, bytes, size, name); });
}

inline int add_link_file(void* linker, int kind, const char* path) {
  return compiled(call_found(found_compilers::add_file, linker, kind, path),
                  __builtin_return_address(0), [&] { note_input(linker, kind, nullptr, 0, path); });
}

inline int complete_link(void* linker) {
  void* const function = found_compilers::complete_link;
  return compiled(call_found(function, linker), __builtin_return_address(0), [&] {
    note_linked(compiler_library(function), linker, the<compiled_code>().end_link(linker));
  });
}

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
// NOLINTBEGIN(misc-definitions-in-headers)
extern "C" {

/// For a program that is linked with NVRTC.
int nvrtcCompileProgram(void* program, int count, const char* const* options) {
  constexpr int internal_error = 11;
  const void* const caller = __builtin_return_address(0);
  void* function = symbol_for(caller, "nvrtcCompileProgram");
  if (function == nullptr) function = symbol_anywhere("nvrtcCompileProgram");
  return function != nullptr ? compile_with(function, caller, program, count, options)
                             : internal_error;
}

CUresult cuLinkCreate_v2(unsigned count, CUjit_option* options, void** values, CUlinkState* made) {
  return compiled(
      CHUNKED_RUN_DRIVER(cuLinkCreate_v2)(count, options, values, made),
      __builtin_return_address(0),
      [&] { the<compiled_code>().begin_link(*made, {assembler_options(count, options, values)}); });
}

CUresult cuLinkAddData_v2(CUlinkState linker, CUjitInputType kind, void* bytes, std::size_t size,
                          const char* name, unsigned count, CUjit_option* options, void** values) {
  return compiled(
      CHUNKED_RUN_DRIVER(cuLinkAddData_v2)(linker, kind, bytes, size, name, count, options, values),
      __builtin_return_address(0), [&] {
        note_input(linker, kind, bytes, size, name, {assembler_options(count, options, values)});
      });
}

CUresult cuLinkAddFile_v2(CUlinkState linker, CUjitInputType kind, const char* path, unsigned count,
                          CUjit_option* options, void** values) {
  return compiled(CHUNKED_RUN_DRIVER(cuLinkAddFile_v2)(linker, kind, path, count, options, values),
                  __builtin_return_address(0), [&] {
                    note_input(linker, kind, nullptr, 0, path,
                               {assembler_options(count, options, values)});
                  });
}

CUresult cuLinkComplete(CUlinkState linker, void** cubin, std::size_t* size) {
  return compiled(CHUNKED_RUN_DRIVER(cuLinkComplete)(linker, cubin, size),
                  __builtin_return_address(0), [&] {
                    const link_inputs link = the<compiled_code>().end_link(linker);
                    if (cubin != nullptr) note_linked_by_driver(*cubin, link);
                  });
}

}  // extern "C"
// NOLINTEND(misc-definitions-in-headers)
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

}  // namespace chunked_run
