#pragma once

#include "code/code_image.hpp"
#include "launches/kernel.hpp"
#include "system/driver.hpp"

#include <chunked/detail/cuda/cuda_api.hpp>

#include <cuda.h>

#include <atomic>
#include <cstdint>
#include <iterator>
#include <map>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

namespace chunked_run {

/// 0 if there is none.
inline detail::context_id current_context_id() {
  detail::context_id id = 0;
  return CHUNKED_RUN_DRIVER(cuCtxGetId)(nullptr, &id) == CUDA_SUCCESS ? id : 0;
}

/// Leads from the driver's handles to the code that they came from. The driver uses a handle again
/// once it is free, so each is forgotten before that, and one of a context counts only there.
///
/// It calls no CUDA under its lock.
class kernel_table {
 public:
  using image_pointer = std::shared_ptr<const code_image>;
  using kernels = std::vector<std::shared_ptr<kernel>>;

  /// A module, a library or a CUkernel.
  struct place {
    const void* handle;
    detail::context_id context;  ///< 0 for the last two.

    bool operator<(const place& other) const {
      return std::pair(handle, context) < std::pair(other.handle, other.context);
    }
  };

  /// It rises before any kernel is removed, which makes the threads' caches of kernels stale.
  static inline std::atomic<std::uint64_t> generation{1};

  void add(const place& loaded, image_pointer image) {
    const std::scoped_lock lock(mutex_);
    images_[loaded] = std::move(image);
  }

  /// For what the driver has made of a library or a CUkernel.
  void add_part(const place& part, const void* of) {
    const std::scoped_lock lock(mutex_);
    images_[part] = image_of({of, 0});
  }

  /// Null for a handle that the driver does not take for a kernel.
  std::shared_ptr<kernel> find(CUfunction handle, detail::context_id context) {
    std::unique_lock lock(mutex_);
    image_pointer image = image_of({handle, 0});
    const place key{handle, image ? 0 : context};
    if (const auto found = kernels_.find(key); found != kernels_.end()) return found->second;
    lock.unlock();

    CUfunction function = function_for(handle, image != nullptr);
    CUmodule home = nullptr;
    if (function == nullptr) return nullptr;
    if (!image && CHUNKED_RUN_DRIVER(cuFuncGetModule)(&home, function) == CUDA_SUCCESS) {
      const std::scoped_lock looking(mutex_);
      image = image_of({home, context});
    }
    auto made = std::make_shared<kernel>(function, std::move(image));
    lock.lock();
    return kernels_.try_emplace(key, made).first->second;
  }

  /// For a module or a library that is about to be unloaded. Returns its kernels.
  kernels remove(const void* handle) {
    const std::scoped_lock lock(mutex_);
    ++generation;
    kernels gone;
    // Kernels of unknown origin may be among them.
    take_kernels(gone, [](const place&, const kernel& one) { return one.image == nullptr; });
    // A module may be unloaded while another context is current.
    for (auto at = images_.lower_bound({handle, 0});
         at != images_.end() && at->first.handle == handle; at = images_.lower_bound({handle, 0})) {
      const image_pointer image = std::move(at->second);
      images_.erase(at);
      if (!image) continue;
      erase_images([&](const place&, const image_pointer& one) { return one == image; });
      take_kernels(gone, [&](const place&, const kernel& one) { return one.image == image; });
    }
    return gone;
  }

  /// For a context that is gone.
  void remove(detail::context_id context) {
    kernels gone;
    kernels others;
    {
      const std::scoped_lock lock(mutex_);
      ++generation;
      erase_images([&](const place& at, const image_pointer&) { return at.context == context; });
      take_kernels(gone, [&](const place& at, const kernel&) { return at.context == context; });
      for (const auto& [at, one] : kernels_) others.push_back(one);
    }
    for (const std::shared_ptr<kernel>& one : others) one->forget(context);
  }

 private:
  [[nodiscard]] image_pointer image_of(const place& wanted) const {
    const auto found = images_.find(wanted);
    return found != images_.end() ? found->second : nullptr;
  }

  template <class Test>
  void erase_images(const Test& goes) {
    for (auto at = images_.begin(); at != images_.end();)
      at = goes(at->first, at->second) ? images_.erase(at) : std::next(at);
  }

  template <class Test>
  void take_kernels(kernels& gone, const Test& goes) {
    for (auto at = kernels_.begin(); at != kernels_.end();) {
      const auto one = at++;
      if (goes(one->first, *one->second)) gone.push_back(std::move(kernels_.extract(one).mapped()));
    }
  }

  std::mutex mutex_;
  std::map<place, image_pointer> images_;
  std::map<place, std::shared_ptr<kernel>> kernels_;
};

}  // namespace chunked_run
