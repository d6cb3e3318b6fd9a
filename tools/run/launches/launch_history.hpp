#pragma once

#include "launches/launch_request.hpp"
#include "launches/parameter_list.hpp"
#include "settings.hpp"
#include "system/driver.hpp"

#include <cuda.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

namespace chunked_run {

/// A hash of a launch's shape, and of the numbers among its arguments that may decide its length.
using launch_key = std::uint64_t;

/// The part of the budget within which a launch is short.
inline constexpr double short_share = 0.25;

/// Remembers which launches of one kernel have been short. Any thread may use it, with no lock,
/// since nearly every launch asks it. It holds some thousand, and a newer one may displace another.
class launch_history {
 public:
  explicit launch_history(const parameter_list& parameters) : parameters_(&parameters) {
    const std::vector<std::size_t>& sizes = parameters.sizes();
    for (std::size_t argument = 0; argument < sizes.size(); ++argument) {
      for (std::size_t at = 0; at < sizes[argument]; at += word_bytes)
        words_.push_back({argument, at, std::min(word_bytes, sizes[argument] - at)});
    }
    roles_ = std::vector<std::atomic<role>>(words_.size());
  }

  /// For a request that fits the parameters.
  [[nodiscard]] launch_key key_of(const launch_request& request) const {
    const dim3 grid = request.config.grid;
    const dim3 block = request.config.block;
    launch_key key = 0;
    const auto add = [&key](std::uint64_t value) {
      key = (key ^ value) * 0x9E37'79B9'7F4A'7C15;
      key ^= key >> 32;
    };
    add(std::uint64_t{grid.x} << 32 | grid.y << 16 | grid.z);
    add(request.config.shared_bytes << 36 | std::uint64_t{block.x} << 24 | block.y << 12 | block.z);
    // If a kernel is never sliced, its keys only say which launches to time, and some kernels have
    // kilobytes of arguments.
    const std::size_t end =
        is_never_sliced() ? std::min(words_.size(), words_in_short_key) : words_.size();
    for (std::size_t i = 0; i < end; ++i) {
      const role known = roles_[i].load(relaxed);
      if (known == role::undeciding) continue;
      const std::uint64_t value = read(request, words_[i]);
      add(known == role::address && may_be_address(value) ? ~std::uint64_t{0} : value);
    }
    return key;
  }

  /// For a parameter that has no bearing on any branch, such as a step's number or a seed.
  void ignore(std::size_t argument) {
    for (std::size_t i = 0; i < words_.size(); ++i) {
      if (words_[i].argument == argument) roles_[i] = role::undeciding;
    }
  }

  /// Notes whether the kernel can be sliced in a context. Pass `false` only for a reason that will
  /// hold in the other contexts too.
  void note_context(bool can_slice) {
    (can_slice ? is_sliced_somewhere_ : is_whole_somewhere_).store(true, relaxed);
  }

  /// Whether the launch can go straight to the driver, neither sliced nor timed.
  [[nodiscard]] bool lets_pass(const launch_request& request) const {
    return (is_never_sliced() && has_stopped_timing()) || has_been_short(key_of(request));
  }

  /// Whether to time a launch that runs whole.
  [[nodiscard]] bool wants_timing(launch_key key) const {
    return !has_stopped_timing() && !has_been_short(key);
  }

  /// Asks the driver which words of the arguments are addresses. That is slow, and so only the
  /// first few calls do it.
  void find_addresses(const launch_request& request) {
    if (searches_.load(relaxed) >= most_searches) return;
    ++searches_;
    for (std::size_t i = 0; i < words_.size(); ++i) {
      const std::uint64_t value = read(request, words_[i]);
      unsigned type = 0;
      if (roles_[i] == role::number && may_be_address(value) &&
          CHUNKED_RUN_DRIVER(cuPointerGetAttribute)(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                                    value) == CUDA_SUCCESS) {
        roles_[i] = role::address;
      }
    }
  }

  [[nodiscard]] bool has_been_short(launch_key key) const {
    return entries_[key % entries_.size()].load(relaxed) == as_short(key);
  }

  /// Notes how long a launch took. One that has been over the budget is never short again, since
  /// its data decides its length.
  void note(launch_key key, duration took, duration budget) {
    std::atomic<std::uint32_t>& entry = entries_[key % entries_.size()];
    const std::uint32_t as_long = as_short(key) | 1U;
    std::uint32_t before = entry;
    if (took > budget) {
      entry = as_long;
    } else if (took <= budget * short_share) {
      if (before != as_short(key)) ++needless_timings_;
      if (before != as_long) entry.compare_exchange_strong(before, as_short(key));
    } else if (before == as_short(key)) {
      entry.compare_exchange_strong(before, 0);
    }
  }

 private:
  enum class role : std::uint8_t { number, address, undeciding };

  /// A part of an argument.
  struct word {
    std::size_t argument;
    std::size_t offset;
    std::size_t bytes;
  };

  static constexpr std::size_t word_bytes = 8;
  static constexpr std::size_t words_in_short_key = 16;
  static constexpr std::uint64_t most_needless_timings = 64;
  static constexpr unsigned most_searches = 4;
  static constexpr std::memory_order relaxed = std::memory_order_relaxed;

  [[nodiscard]] bool is_never_sliced() const {
    return is_whole_somewhere_.load(relaxed) && !is_sliced_somewhere_.load(relaxed);
  }

  /// Some kernels have other numbers in each launch, and timing all of those would slow them.
  [[nodiscard]] bool has_stopped_timing() const {
    return needless_timings_.load(relaxed) >= most_needless_timings;
  }

  static bool may_be_address(std::uint64_t value) { return value >> 32 != 0 && value >> 57 == 0; }

  /// The entry for a key that has been short. It is even and never 0, and one more means long.
  static std::uint32_t as_short(launch_key key) {
    return (static_cast<std::uint32_t>(key >> 32) | 2U) & ~1U;
  }

  [[nodiscard]] std::uint64_t read(const launch_request& request, const word& part) const {
    const char* const bytes = parameters_->argument(request, part.argument) + part.offset;
    std::uint64_t value = 0;
    // A copy of a fixed size is one load.
    if (part.bytes == word_bytes) {
      std::memcpy(&value, bytes, word_bytes);
    } else if (part.bytes == sizeof(std::uint32_t)) {
      std::uint32_t half = 0;
      std::memcpy(&half, bytes, sizeof half);
      return half;
    } else {
      std::memcpy(&value, bytes, part.bytes);
    }
    return value;
  }

  const parameter_list* parameters_;
  std::vector<word> words_;
  std::vector<std::atomic<role>> roles_;  ///< For each word.
  std::atomic<bool> is_sliced_somewhere_{};
  std::atomic<bool> is_whole_somewhere_{};
  std::atomic<unsigned> searches_{};
  /// Of launches that were short, but not known to be. Equal ones in a queue count once.
  std::atomic<std::uint64_t> needless_timings_{};
  std::array<std::atomic<std::uint32_t>, 2048> entries_{};
};

}  // namespace chunked_run
