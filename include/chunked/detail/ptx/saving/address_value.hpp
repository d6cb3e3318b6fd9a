#pragma once

#include <chunked/detail/ptx/code.hpp>
#include <chunked/detail/ptx/saving/integer_set.hpp>

#include <algorithm>

namespace chunked::detail::ptx {

/// All that a register or a piece of memory may hold.
struct address_value {
  // Its traits.
  static constexpr unsigned number = 1;
  static constexpr unsigned null = 2;
  /// A number that comes from memory or is put together from pieces, and so may really be an
  /// address.
  static constexpr unsigned opaque = 4;
  static constexpr unsigned positive = 8;   ///< A root plus a number.
  static constexpr unsigned negated = 16;   ///< A number minus a root.
  static constexpr unsigned in_space = 32;  ///< Into a variable, within its state space.
  static constexpr unsigned generic = 64;   ///< The same, as a generic address.
  static constexpr unsigned untold = 128;   ///< No tag can say which of several things it is.

  unsigned traits{};  ///< None until anything is known to be written.
  /// Ascending. Those that are no addresses are words that it is a copy of, or a sum with.
  id_list roots{};
  integer_set place{};  ///< The number, or the offset from the root.

  [[nodiscard]] bool has(unsigned any) const { return (traits & any) != 0; }
  [[nodiscard]] bool is_address() const { return has(positive | negated); }

  /// Returns whether that has changed anything.
  bool add(const address_value& more) {
    if (more.traits == 0) return false;
    const integer_set wider = traits == 0 ? more.place : place.joined_with(more.place);
    bool is_changed = (more.traits & ~traits) != 0 || !wider.is(place);
    traits |= more.traits;
    place = wider;
    for (const id root : more.roots) {
      const auto at = std::lower_bound(roots.begin(), roots.end(), root);
      if (at != roots.end() && *at == root) continue;
      roots.insert(at, root);
      is_changed = true;
    }
    return is_changed;
  }
};

inline address_value opaque_number() { return {address_value::number | address_value::opaque}; }

}  // namespace chunked::detail::ptx
