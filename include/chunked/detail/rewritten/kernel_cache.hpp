#pragma once

#include <chunked/detail/config.hpp>
#include <chunked/detail/cuda/cuda_api.hpp>
#include <chunked/detail/cuda/module_api.hpp>
#include <chunked/detail/entry/given_ptx.hpp>
#include <chunked/detail/entry/rewritten_call.hpp>
#include <chunked/detail/rewritten/prepared_kernel.hpp>

#include <cuda_runtime_api.h>

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <tuple>

CHUNKED_DETAIL_BEGIN_MODULE_LOCAL
namespace chunked::detail {

/// Keeps each kernel's rewrites for later jobs: those of a ptx_kernel for as long as that lives,
/// and the others until the process ends. An entry of a destroyed context never matches again.
template <class Lazy = void>
class kernel_cache {
 public:
  static prepared_kernel<Lazy>& find(module_api& modules, const cuda_context& context,
                                     const rewritten_call& call) {
    // Never destroyed, so that a job may run from the destructor of a static object.
    static auto* const of_program = new kernel_cache;
    if (call.ptx == nullptr) {
      return of_program->entry_for(modules, context, call.address,
                                   modules.function_of(call.address));
    }
    const given_ptx& given = *call.ptx;
    {
      const std::scoped_lock lock(given.mutex);
      if (!given.compiled) given.compiled = std::make_shared<kernel_cache>();
    }
    return static_cast<kernel_cache*>(given.compiled.get())
        ->entry_for(modules, context, nullptr, given.loaded);
  }

 private:
  /// A library that takes the place of another may get the same addresses and handles.
  using key = std::tuple<context_id, const void*, cudaFunction_t, std::uint64_t>;

  prepared_kernel<Lazy>& entry_for(module_api& modules, const cuda_context& context,
                                   const void* address, cudaFunction_t function) {
    const key wanted(context.id, address, function,
                     address != nullptr ? modules.generation_of(address) : 0);
    const std::scoped_lock lock(mutex_);
    return entries_.try_emplace(wanted, modules, context, function).first->second;
  }

  std::mutex mutex_;
  std::map<key, prepared_kernel<Lazy>> entries_;
};

}  // namespace chunked::detail
CHUNKED_DETAIL_END_MODULE_LOCAL
