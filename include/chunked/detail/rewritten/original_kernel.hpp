#pragma once

#include <chunked/detail/config.hpp>
#include <chunked/detail/cuda/cuda_api.hpp>
#include <chunked/detail/cuda/module_api.hpp>
#include <chunked/detail/entry/given_ptx.hpp>
#include <chunked/detail/entry/rewritten_call.hpp>
#include <chunked/detail/platform/symbol.hpp>
#include <chunked/detail/ptx/rewriter.hpp>
#include <chunked/error.hpp>

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace chunked::detail {

/// A kernel with no slice, as the program has it in one CUDA context, and the way to its PTX.
template <class Lazy = void>
class original_kernel {
 public:
  /// @param function Null for a ptx_kernel that has only a name, which this then loads.
  CHUNKED_DETAIL_COLD original_kernel(module_api& modules, const cuda_context& context,
                                      const rewritten_call& call, cudaFunction_t function)
      : modules_(&modules),
        context_(context),
        address_(call.address),
        given_(call.ptx),
        function_(function),
        name_(function != nullptr ? modules.name_of(function) : call.ptx->name) {
    if (has_text()) {
      const ptx::rewriter parsed({given_->text}, name_);
      sizes_ = parsed.parameter_sizes();
      if (function_ == nullptr)
        module_ = modules.load(given_->text, parsed.is_for_debugging() ? 0 : 3);
    }
    try {
      if (function_ == nullptr) function_ = modules.find_function(module_, name_);
      attributes_ = modules.attributes(function_);
    } catch (...) {
      unload();
      throw;
    }
  }

  original_kernel(const original_kernel&) = delete;
  original_kernel& operator=(const original_kernel&) = delete;
  ~original_kernel() { unload(); }

  [[nodiscard]] cudaFunction_t function() const { return function_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  /// As they were when it was first used.
  [[nodiscard]] const cudaFuncAttributes& attributes() const { return attributes_; }

  /// Checks the number and sizes of a ptx_kernel's arguments. The compiler has checked those of a
  /// kernel that has an address.
  void check_arguments(const rewritten_call& call) const {
    if (!has_text()) return;
    if (call.count != sizes_.size()) {
      refuse(ptx::joined({"has ", std::to_string(sizes_.size()), " parameters, but the call has ",
                          std::to_string(call.count), " arguments. Pass one for each."}));
    }
    for (std::size_t i = 0; i < call.count; ++i) {
      if (call.sizes[i] == sizes_[i]) continue;
      refuse(ptx::joined(
          {"takes ", std::to_string(sizes_[i]), " bytes as argument ", std::to_string(i + 1),
           ", but the call passes ", std::to_string(call.sizes[i]),
           ". Arguments of a ptx_kernel are not converted, so cast it to its type."}));
    }
  }

  /// The PTX is fetched anew each time, since a unit may be large and most kernels need it once.
  [[nodiscard]] CHUNKED_DETAIL_COLD ptx::rewritten_kernel rewrite(
      const ptx::rewrite_settings& settings) const {
    if (has_text()) return ptx::rewriter({given_->text}, name_).rewrite(settings);
    ptx::rewritten_kernel first;
    const std::vector<ptx_source> sources =
        given_ != nullptr ? given_->find_sources() : modules_->sources_of(address_, function_);
    for (const ptx_source& source : sources) {
      const std::vector<std::string_view> units(source.units.begin(), source.units.end());
      ptx::rewritten_kernel next =
          ptx::rewriter(units, name_).rewrite(settings, source.ptxas_options);
      if (&source == sources.data()) {
        first = std::move(next);
      } else if (!are_alike(first, next)) {
        refuse(
            "is defined differently in two source files, and nothing tells which of them this call "
            "means. Give one of them another name.");
      }
    }
    return first;
  }

 private:
  [[nodiscard]] bool has_text() const { return given_ != nullptr && !given_->find_sources; }

  static bool are_alike(const ptx::rewritten_kernel& one, const ptx::rewritten_kernel& other) {
    bool alike = one.text == other.text && one.optimisation == other.optimisation &&
                 one.addresses.size() == other.addresses.size() &&
                 one.constants.size() == other.constants.size();
    for (std::size_t i = 0; alike && i < one.addresses.size(); ++i) {
      alike = one.addresses[i].variable == other.addresses[i].variable &&
              one.addresses[i].offset == other.addresses[i].offset;
    }
    for (std::size_t i = 0; alike && i < one.constants.size(); ++i) {
      alike = one.constants[i].original == other.constants[i].original;
    }
    return alike;
  }

  [[noreturn]] CHUNKED_DETAIL_COLD void refuse(const std::string& problem) const {
    throw error(failure::misuse,
                ptx::joined({"the kernel ", source_name({name_.c_str()}), " ", problem}));
  }

  void unload() noexcept {
    if (module_ != nullptr) modules_->unload(context_, module_);
  }

  module_api* modules_;
  cuda_context context_;
  const void* address_;
  const given_ptx* given_;
  cudaFunction_t function_;
  std::string name_;
  module_handle module_{};
  cudaFuncAttributes attributes_{};
  std::vector<std::uint64_t> sizes_;  ///< Of a ptx_kernel's parameters.
};

}  // namespace chunked::detail
