#pragma once

#include <chunked/detail/config.hpp>
#include <chunked/detail/cuda/cuda_api.hpp>
#include <chunked/detail/cuda/module_api.hpp>
#include <chunked/detail/ptx/code.hpp>
#include <chunked/detail/ptx/rewritten_kernel.hpp>
#include <chunked/detail/ptx/runtime/protocol.hpp>
#include <chunked/detail/text.hpp>
#include <chunked/error.hpp>

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace chunked::detail {

/// A rewritten kernel in a CUDA context, tied to the variables of the original's module. If that
/// fails, the kernel is one that is not sliced at all.
template <class Lazy = void>
class loaded_rewrite {
 public:
  /// @param stream For the copies that it makes, which it waits for.
  CHUNKED_DETAIL_COLD loaded_rewrite(cuda_api& cuda, module_api& modules, cudaFunction_t original,
                                     ptx::rewritten_kernel rewritten, cudaStream_t stream)
      : modules_(&modules), context_(cuda.current_context()), kernel_(std::move(rewritten)) {
    if (!is_sliced()) return;
    home_ = modules.module_of(original);
    const std::vector<std::uint64_t> addresses = find_addresses(cuda, stream);
    std::vector<device_variable> constants;
    constants.reserve(kernel_.constants.size());
    for (const ptx::copied_constant& one : kernel_.constants) {
      constants.push_back(find_original(one.original));
    }
    if (is_sliced()) compile();
    kernel_.text = std::string();
    if (!is_sliced()) return;
    try {
      connect(modules.name_of(original));
      if (!constants.empty()) list_constants(cuda, constants, stream);
      if (addresses.empty()) return;
      cuda.copy(find_own(ptx::address_table_name), addresses.data(),
                addresses.size() * sizeof(std::uint64_t), stream, sharing_variables);
    } catch (...) {
      modules.unload(context_, module_);
      throw;
    }
  }

  loaded_rewrite(const loaded_rewrite&) = delete;
  loaded_rewrite& operator=(const loaded_rewrite&) = delete;

  ~loaded_rewrite() {
    if (module_ != nullptr) modules_->unload(context_, module_);
  }

  [[nodiscard]] bool is_sliced() const { return kernel_.slicing != ptx::slicing::not_at_all; }
  /// Without its text.
  [[nodiscard]] const ptx::rewritten_kernel& kernel() const { return kernel_; }
  [[nodiscard]] cudaFunction_t function() const { return function_; }
  [[nodiscard]] cudaFunction_t closing_function() const { return closing_; }
  [[nodiscard]] const cudaFuncAttributes& attributes() const { return attributes_; }

  /// Copies the original's constants to this module, since the program may have changed them since
  /// the last job.
  void queue_constants(cudaStream_t stream) const {
    if (copying_ == nullptr) return;
    modules_->launch(copying_, {1, copying_threads, 0, stream}, nullptr, sharing_variables);
  }

 private:
  static constexpr const char* sharing_variables = "sharing the kernel's variables";
  static constexpr unsigned copying_threads = 256;

  void give_up(const std::string& construct) {
    if (is_sliced()) kernel_.construct = without_controls(construct.substr(0, 500));
    kernel_.slicing = ptx::slicing::not_at_all;
  }

  device_variable find_original(const std::string& name) {
    const std::optional<device_variable> found = modules_->find_variable(home_, name);
    if (!found) give_up(ptx::joined({"the variable ", name, ", which its module does not show"}));
    return found.value_or(device_variable{});
  }

  [[nodiscard]] void* find_own(const std::string& name) const {
    return modules_->find_variable(module_, name).value_or(device_variable{}).address;
  }

  std::vector<std::uint64_t> find_addresses(cuda_api& cuda, cudaStream_t stream) {
    std::vector<std::uint64_t> addresses;
    for (const ptx::imported_address& one : kernel_.addresses) {
      const device_variable found = find_original(one.variable);
      auto value = reinterpret_cast<std::uint64_t>(found.address);
      if (one.is_function && found.address != nullptr) {
        cuda.copy(&value, static_cast<const std::byte*>(found.address) + one.offset, sizeof value,
                  stream, sharing_variables);
      }
      addresses.push_back(value);
    }
    return addresses;
  }

  void compile() {
    try {
      module_ = modules_->load(kernel_.text, kernel_.optimisation);
    } catch (const error& refusal) {
      if (refusal.kind() != failure::misuse) throw;
      give_up(ptx::joined({"code that did not compile once rewritten (", refusal.what(), ")"}));
    }
  }

  void connect(const char* name) {
    function_ = modules_->find_function(module_, name);
    closing_ = modules_->find_function(module_, ptx::closing_kernel_name);
    attributes_ = modules_->attributes(function_);
  }

  void list_constants(cuda_api& cuda, const std::vector<device_variable>& originals,
                      cudaStream_t stream) {
    std::vector<ptx::constant_copy> table;
    for (std::size_t i = 0; i < originals.size(); ++i) {
      const auto [address, bytes] = originals[i];
      const std::optional<device_variable> own =
          modules_->find_variable(module_, kernel_.constants[i].copy);
      if (!own || own->bytes != bytes) {
        return give_up(ptx::joined({"the constant ", kernel_.constants[i].original,
                                    ", whose size in its module is not that in the PTX"}));
      }
      const std::uintptr_t bits = reinterpret_cast<std::uintptr_t>(address) |
                                  reinterpret_cast<std::uintptr_t>(own->address) | bytes;
      table.push_back(
          {address, own->address, static_cast<std::uint32_t>(bytes), bits % 4 == 0 ? 4U : 1U});
    }
    cuda.copy(find_own(ptx::constant_table_name), table.data(), table.size() * sizeof table[0],
              stream, sharing_variables);
    copying_ = modules_->find_function(module_, ptx::constants_kernel_name);
  }

  module_api* modules_;
  cuda_context context_;
  ptx::rewritten_kernel kernel_;
  module_handle home_{};
  module_handle module_{};
  cudaFunction_t function_{};
  cudaFunction_t closing_{};
  cudaFunction_t copying_{};  ///< Null if there are no constants.
  cudaFuncAttributes attributes_{};
};

}  // namespace chunked::detail
