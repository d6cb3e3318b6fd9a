#pragma once

#include <chunked/error.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>
#include <vector>

namespace chunked::detail {

enum class buffer_role { kept, input, ignored };

/// False for the types that can be seen to hold an address.
template <class T>
inline constexpr bool outlasts_process_v =
    !std::is_pointer_v<std::remove_all_extents_t<T>> && std::is_trivially_destructible_v<T> &&
    !std::is_polymorphic_v<std::remove_all_extents_t<T>>;

struct declared_buffer {
  buffer_role role{};
  std::byte* data{};  ///< Only a kept buffer is written.
  std::size_t bytes{};
  std::size_t path_hash{};  ///< Of the checkpoint's path when it was last declared, or 0 for none.

  /// Whether an address lies in the buffer. Its end does not count, since a forgotten buffer may
  /// well begin there.
  [[nodiscard]] bool holds(const volatile void* address) const {
    const std::uintptr_t offset =
        reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(data);
    return offset < bytes || offset == 0;
  }
};

/// The user's memory, in the order in which it was declared.
class declared_buffers {
 public:
  /// The same declaration again adds no buffer.
  void add(buffer_role role, const volatile void* data, std::size_t count,
           std::size_t element_bytes, std::size_t path_hash) {
    if (data == nullptr && count != 0) {
      throw error(failure::misuse, "a checkpoint's buffer of " + std::to_string(count) +
                                       " elements is null. Allocate it before declaring it, and "
                                       "check that the allocation succeeds.");
    }
    if (count > PTRDIFF_MAX / element_bytes) {
      throw error(failure::misuse,
                  "a checkpoint's buffer of " + std::to_string(count) +
                      " elements is larger than any memory. Look for an overflow.");
    }
    const declared_buffer added{role, static_cast<std::byte*>(const_cast<void*>(data)),
                                count * element_bytes, path_hash};
    const auto is_same = [&](const declared_buffer& other) {
      return other.role == role && other.data == added.data && other.bytes == added.bytes;
    };
    // Whether two empty buffers have one address may differ between runs.
    const auto same = count == 0 ? all_.end() : std::find_if(all_.begin(), all_.end(), is_same);
    (same != all_.end() ? *same : all_.emplace_back()) = added;
    latest_path_hash_ = path_hash;
  }

  [[nodiscard]] std::vector<declared_buffer> with_role(buffer_role role) const {
    std::vector<declared_buffer> found;
    for (const declared_buffer& buffer : all_) {
      if (buffer.role == role) found.push_back(buffer);
    }
    return found;
  }

  [[nodiscard]] bool holds(const volatile void* address) const {
    return std::any_of(all_.begin(), all_.end(),
                       [&](const declared_buffer& buffer) { return buffer.holds(address); });
  }

  /// The buffers that were declared for one path, and not again when others were for the next.
  [[nodiscard]] std::size_t count_left_over() const {
    return static_cast<std::size_t>(
        std::count_if(all_.begin(), all_.end(), [this](const declared_buffer& buffer) {
          return buffer.bytes != 0 && buffer.role != buffer_role::ignored &&
                 buffer.path_hash != 0 && buffer.path_hash != latest_path_hash_;
        }));
  }

  /// Whether the job may write to an input, whose first contents are then soon gone.
  [[nodiscard]] bool has_written_input() const {
    for (const declared_buffer& input : all_) {
      for (const declared_buffer& other : all_) {
        if (input.role == buffer_role::input && other.role != buffer_role::input &&
            (input.holds(other.data) || other.holds(input.data))) {
          return true;
        }
      }
    }
    return false;
  }

 private:
  std::vector<declared_buffer> all_;
  std::size_t latest_path_hash_{};
};

}  // namespace chunked::detail
