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
#include <mutex>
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
    for (const ptx::copied_constant& one : kernel_.constants) {
      constants_.push_back({find_original(one.original), nullptr});
    }
    if (is_sliced()) compile();
    kernel_.text = std::string();
    if (!is_sliced()) return;
    try {
      connect(modules.name_of(original));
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

  /// The program may have changed them since the last job. The copies of jobs on different streams
  /// take turns, or one could put back a value that is older than what another has just copied.
  void queue_constants(cuda_api& cuda, cudaStream_t stream) const {
    if (constants_.empty()) return;
    const std::scoped_lock lock(mutex_);
    if (last_copied_ == nullptr) {
      last_copied_ = cuda.create_event(event_use::timing);
    } else {
      cuda.queue_wait(stream, last_copied_, sharing_variables);
    }
    for (const constant& one : constants_) {
      modules_->queue_copy(one.copy, one.original.address, one.original.bytes, stream);
    }
    cuda.record(last_copied_, stream, sharing_variables);
  }

 private:
  static constexpr const char* sharing_variables = "sharing the kernel's variables";

  struct constant {
    device_variable original;
    void* copy;
  };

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
    for (std::size_t i = 0; i < constants_.size(); ++i) {
      const std::optional<device_variable> own =
          modules_->find_variable(module_, kernel_.constants[i].copy);
      if (!own || own->bytes != constants_[i].original.bytes) {
        return give_up(ptx::joined({"the constant ", kernel_.constants[i].original,
                                    ", whose size in its module is not that in the PTX"}));
      }
      constants_[i].copy = own->address;
    }
  }

  module_api* modules_;
  cuda_context context_;
  ptx::rewritten_kernel kernel_;
  module_handle home_{};
  module_handle module_{};
  cudaFunction_t function_{};
  cudaFunction_t closing_{};
  cudaFuncAttributes attributes_{};
  std::vector<constant> constants_;
  mutable std::mutex mutex_;
  mutable cudaEvent_t
      last_copied_{};  ///< It stays with its context, which may be gone before this.
};

}  // namespace chunked::detail
