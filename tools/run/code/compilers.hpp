#pragma once

#include "code/assembler_options.hpp"
#include "code/compiled_code.hpp"
#include "system/process.hpp"
#include "system/symbols.hpp"

#include <cuda.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// Gets the PTX of a cubin that NVRTC or a linker has just made. A program that uses neither needs
// neither's library, and so this needs neither's header. Their calls return 0 for success.
namespace chunked_run {

/// NVRTC or nvJitLink, in the version that one of its functions belongs to.
class compiler_library {
 public:
  explicit compiler_library(const void* function) : file_(file_at(function)) {}

  template <class... Arguments>
  bool call(const std::string& name, Arguments... arguments) const {
    void* const function = symbol_in(file_.path, name.c_str());
    return function != nullptr &&
           reinterpret_cast<int (*)(Arguments...)>(function)(arguments...) == 0;
  }

  /// What the functions `getter` and `getter`Size give. Empty if there is none.
  [[nodiscard]] std::string result(const std::string& getter, void* of) const {
    std::size_t size = 0;
    if (!call(getter + "Size", of, &size) || size == 0) return {};
    std::string bytes(size, '\0');
    return call(getter, of, bytes.data()) ? bytes : std::string();
  }

 private:
  loaded_file file_;
};

inline std::string up_to_null(std::string_view text) {
  return std::string(text.substr(0, text.find('\0')));
}

inline void note_compiled(const compiler_library& nvrtc, void* program,
                          const std::vector<std::string>& options) {
  const std::string cubin = nvrtc.result("nvrtcGetCUBIN", program);
  if (cubin.empty()) return;
  const std::string ptx = up_to_null(nvrtc.result("nvrtcGetPTX", program));
  if (!ptx.empty()) the<compiled_code>().add(cubin.data(), {{ptx}, assembler_options(options)});
}

/// The device runtime is linked to many kernels that do not call it. One that does is not sliced.
inline bool is_device_runtime(const char* name) {
  return name != nullptr && std::string_view(name).find("cudadevrt") != std::string_view::npos;
}

/// Empty unless all inputs are PTX. Any other might take the place of one of their functions.
inline std::vector<std::string> ptx_units_of(const link_inputs& link, int ptx_kind) {
  std::vector<std::string> units;
  for (const auto& [kind, bytes] : link.inputs) {
    if (kind != ptx_kind) return {};
    units.push_back(up_to_null(bytes));
  }
  return units;
}

/// @param link Its options are those of ptxas, for the link and then for each input.
inline void note_linked_by_driver(const void* cubin, const link_inputs& link) {
  std::vector<std::string> units = ptx_units_of(link, CU_JIT_INPUT_PTX);
  if (units.empty()) return;
  const std::vector<std::string>& options = link.options;
  if (std::adjacent_find(options.begin() + 1, options.end(), std::not_equal_to<>()) !=
      options.end())
    return;
  the<compiled_code>().add(cubin, {std::move(units), options[0] + options[1]});
}

/// Links with link-time optimisation once more, and stops at the PTX. That leaves out any input
/// which is not in the intermediate form.
inline std::vector<std::string> link_to_ptx(const compiler_library& linker,
                                            const link_inputs& link) {
  constexpr int intermediate_kind = 3;
  std::vector<const char*> options{"-ptx"};
  for (const std::string& one : link.options) options.push_back(one.c_str());
  void* again = nullptr;
  bool is_linked = linker.call("nvJitLinkCreate", &again,
                               static_cast<std::uint32_t>(options.size()), options.data());
  for (const auto& [kind, bytes] : link.inputs) {
    is_linked = is_linked && kind == intermediate_kind &&
                linker.call("nvJitLinkAddData", again, kind, bytes.data(), bytes.size(), "input");
  }
  is_linked = is_linked && linker.call("nvJitLinkComplete", again);
  const std::string ptx = is_linked ? linker.result("nvJitLinkGetLinkedPtx", again) : "";
  if (again != nullptr) linker.call("nvJitLinkDestroy", &again);
  return ptx.empty() ? std::vector<std::string>() : std::vector{up_to_null(ptx)};
}

inline void note_linked(const compiler_library& linker, void* handle, const link_inputs& link) {
  constexpr int ptx_kind = 2;
  const auto has = [&](const char* option) {
    return std::count(link.options.begin(), link.options.end(), option) != 0;
  };
  if (link.inputs.empty() || has("-ptx")) return;
  const std::string cubin = linker.result("nvJitLinkGetLinkedCubin", handle);
  if (cubin.empty()) return;
  std::vector<std::string> units =
      has("-lto") ? link_to_ptx(linker, link) : ptx_units_of(link, ptx_kind);
  if (!units.empty())
    the<compiled_code>().add(cubin.data(), {std::move(units), assembler_options(link.options)});
}

}  // namespace chunked_run
