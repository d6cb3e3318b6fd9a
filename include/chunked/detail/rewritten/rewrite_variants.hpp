#pragma once

#include <chunked/detail/cuda/cuda_api.hpp>
#include <chunked/detail/cuda/module_api.hpp>
#include <chunked/detail/ptx/code.hpp>
#include <chunked/detail/ptx/rewritten_kernel.hpp>
#include <chunked/detail/ptx/trip_bounds.hpp>
#include <chunked/detail/rewritten/loaded_rewrite.hpp>
#include <chunked/detail/rewritten/original_kernel.hpp>
#include <chunked/detail/xxh64.hpp>

#include <array>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace chunked::detail {

/// The rewrites of one kernel. For the same settings there are at most three: two in which some
/// loops have no poll because they were short in one job's launch, and one for any launch. Rewrites
/// with equal texts are compiled once.
template <class Lazy = void>
class rewrite_variants {
 public:
  /// The result lasts as long as this.
  const loaded_rewrite<Lazy>& find(cuda_api& cuda, module_api& modules,
                                   const original_kernel<Lazy>& original,
                                   ptx::rewrite_settings settings, cudaStream_t stream) {
    std::array<variant, 3>& known = variants_[key_of(settings)];
    variant* found = known.data();
    while (found->rewrite != nullptr && settings.launch != nullptr &&
           !found->assumed.hold_for(*settings.launch, ranges_))
      ++found;
    if (found->rewrite == nullptr) {
      if (found == &known.back()) settings.launch = nullptr;
      ptx::rewritten_kernel made = original.rewrite(settings);
      found->assumed = std::move(made.assumed);
      auto& loaded = loaded_[key_of(made, settings)];
      if (!loaded)
        loaded = std::make_unique<loaded_rewrite<Lazy>>(cuda, modules, original.function(),
                                                        std::move(made), stream);
      found->rewrite = loaded.get();
    }
    last_ = found;
    return *found->rewrite;
  }

  /// Whether what find() has last returned serves this launch too, if the settings are the same.
  bool last_serves(const ptx::launch_values& launch) {
    return last_->assumed.hold_for(launch, ranges_);
  }

 private:
  struct variant {
    ptx::trip_assumptions assumed;
    const loaded_rewrite<Lazy>* rewrite{};
  };

  static std::string key_of(const ptx::rewrite_settings& settings) {
    std::string key = ptx::joined({std::to_string(static_cast<int>(settings.suspends)), " ",
                                   std::to_string(settings.registers)});
    for (const bool flag : {settings.has_room_in_shared, settings.has_whole_warps,
                            settings.has_many_waves, settings.launch != nullptr}) {
      key += flag ? '+' : '-';
    }
    return settings.saving != nullptr ? key + settings.saving->key() : key;
  }

  /// Many settings make no difference to a kernel, and then need no compile.
  static std::string key_of(const ptx::rewritten_kernel& made,
                            const ptx::rewrite_settings& settings) {
    xxh64 hash;
    hash.add(made.text.data(), made.text.size());
    return ptx::joined({std::to_string(hash.digest()), " ", std::to_string(made.longest_batch), " ",
                        made.construct, settings.saving != nullptr ? settings.saving->key() : ""});
  }

  std::map<std::string, std::array<variant, 3>> variants_;
  std::map<std::string, std::unique_ptr<loaded_rewrite<Lazy>>> loaded_;
  const variant* last_{};
  std::vector<ptx::value_range> ranges_;  ///< Kept, so that a job allocates nothing.
};

}  // namespace chunked::detail
