#pragma once

#include <chunked/detail/access.hpp>
#include <chunked/detail/entry/declared_buffers.hpp>
#include <chunked/detail/entry/shapes.hpp>
#include <chunked/duration.hpp>

#include <cstddef>
#include <filesystem>
#include <string>
#include <type_traits>
#include <utility>

namespace chunked {

/// Where a job saves itself, and which memory belongs to it. A count is of elements, or of bytes
/// for a void pointer.
class checkpoint {
 public:
  /// If empty, the job is not saved. Its folder must exist. The file goes when the job finishes.
  std::filesystem::path path;
  /// The time from one save to the next. 0 saves as often as the disk allows, and infinity only on
  /// a cancel.
  duration every{60};
  /// Whatever identifies the job besides its kernel, shape, number arguments and inputs.
  std::string tag;

  /// For a job that is not saved.
  checkpoint() = default;

  /// With this path, and no memory declared yet.
  checkpoint(std::filesystem::path file) : path(std::move(file)) {}

  /// Device or host memory that the job writes. It is saved and restored.
  /// @returns This checkpoint, so that calls chain.
  /// @throws error `misuse` if `count` is negative or too large, or `data` is null and `count` not
  /// 0.
  template <class T, class Count, std::enable_if_t<detail::is_size_v<Count>, int> = 0>
  checkpoint& keep(T* data, Count count) {
    static_assert(!std::is_const_v<T>,
                  "chunked: keep() is for memory that the job writes. Declare const memory with "
                  "input().");
    return declare<detail::buffer_role::kept>(data, count);
  }

  /// Memory that the job only reads. A file that was written with other contents is refused.
  /// It returns and throws as keep() does.
  template <class T, class Count, std::enable_if_t<detail::is_size_v<Count>, int> = 0>
  checkpoint& input(T* data, Count count) {
    return declare<detail::buffer_role::input>(data, count);
  }

  /// Memory whose contents do not matter after a restart. It returns and throws as keep() does.
  template <class T, class Count, std::enable_if_t<detail::is_size_v<Count>, int> = 0>
  checkpoint& ignore(T* data, Count count) {
    return declare<detail::buffer_role::ignored>(data, count);
  }

 private:
  friend detail::access;

  template <detail::buffer_role Role, class T, class Count>
  checkpoint& declare(T* data, Count count) {
    using element = std::conditional_t<std::is_void_v<T>, char, T>;
    static_assert(Role == detail::buffer_role::ignored || detail::outlasts_process_v<element>,
                  "chunked: a checkpoint holds bytes, and addresses change with the process. "
                  "Declare the memory that is pointed to, such as a vector's data().");
    contents_.add(Role, data, detail::checked_size<std::size_t>(count, "a buffer's count"),
                  sizeof(element), path.empty() ? 0 : std::filesystem::hash_value(path) | 1);
    return *this;
  }

  detail::declared_buffers contents_;
};

}  // namespace chunked
