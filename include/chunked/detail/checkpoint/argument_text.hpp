#pragma once

#include <chunked/detail/text.hpp>

#include <array>
#include <charconv>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string>
#include <type_traits>

// A kernel's argument as part of a job's identity. This is compiled for every launch, so it has to
// accept any type.

namespace chunked::detail {

template <class Number>
std::string number_text(Number number) {
  if constexpr (std::is_enum_v<Number>) {
    return detail::number_text(static_cast<std::underlying_type_t<Number>>(number));
  } else if constexpr (std::is_floating_point_v<Number>) {
    // The shortest text that reads back as the same number, in any locale.
    std::array<char, 48> text{};
    return {text.data(), std::to_chars(text.data(), text.data() + text.size(), number).ptr};
  } else if constexpr (sizeof number > sizeof(std::uint64_t)) {
    return to_hex(static_cast<std::uint64_t>(number >> 64)) +
           to_hex(static_cast<std::uint64_t>(number));
  } else {
    return std::to_string(+number);
  }
}

template <class Member>
using if_field_t = std::enable_if_t<std::is_member_object_pointer_v<Member>>;

template <class T, class = void>
inline constexpr bool has_x_and_y = false;
template <class T>
inline constexpr bool
    has_x_and_y<T, std::void_t<if_field_t<decltype(&T::x)>, if_field_t<decltype(&T::y)>>> = true;

template <class T, class = void>
inline constexpr bool has_z = false;
template <class T>
inline constexpr bool has_z<T, if_field_t<decltype(&T::z)>> = true;

template <class T, class = void>
inline constexpr bool has_w = false;
template <class T>
inline constexpr bool has_w<T, if_field_t<decltype(&T::w)>> = true;

/// Empty for an argument that is no number, nor a small type such as __half, nor a vector of those
/// such as float3 or dim3. Any other struct may hold addresses or padding, which differ between
/// runs.
template <class T>
std::string argument_text([[maybe_unused]] const T& value) {
  if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>) {
    return detail::number_text(value);
  } else if constexpr (sizeof(T) < sizeof(void*) && std::is_class_v<T> &&
                       std::has_unique_object_representations_v<T>) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, std::addressof(value), sizeof value);
    return to_hex(bits);
  } else if constexpr (has_x_and_y<T>) {
    std::string text;
    const auto add = [&](const std::string& part) {
      text += (text.empty() || part.empty() ? "" : ", ") + part;
    };
    add(detail::argument_text(value.x));
    add(detail::argument_text(value.y));
    if constexpr (has_z<T>) add(detail::argument_text(value.z));
    if constexpr (has_w<T>) add(detail::argument_text(value.w));
    return text;
  } else {
    return {};
  }
}

}  // namespace chunked::detail
