#pragma once

#include <chunked/detail/entry/job_call.hpp>

#include <cstdint>
#include <cstring>
#include <string>
#include <type_traits>

// What a checkpoint needs to know of a kernel's arguments. This is compiled for every launch, so it
// has to accept any type.
namespace chunked::detail {

// The shortest text that reads back as the same number, in any locale.
std::string real_text(float number);
std::string real_text(double number);
std::string real_text(long double number);

/// Sixteen hexadecimal digits.
std::string bits_text(std::uint64_t bits);

template <class Number>
std::string number_text(Number number) {
  if constexpr (std::is_enum_v<Number>) {
    return detail::number_text(static_cast<std::underlying_type_t<Number>>(number));
  } else if constexpr (std::is_floating_point_v<Number>) {
    return detail::real_text(number);
  } else if constexpr (sizeof number > sizeof(std::uint64_t)) {
    return bits_text(static_cast<std::uint64_t>(number >> 64)) +
           bits_text(static_cast<std::uint64_t>(number));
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
    std::memcpy(&bits, __builtin_addressof(value), sizeof value);
    return bits_text(bits);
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

struct argument_description {
  const void* value{};
  std::string (*text)(const void* value){};  ///< Gives its argument_text().
  const volatile void* writable{};           ///< What it points to, unless that is const.
  job_object object;
  bool is_pointer{};
};

template <class T>
argument_description describe_argument(const T& value) {
  const auto text = [](const void* erased) {
    return detail::argument_text(*static_cast<const T*>(erased));
  };
  argument_description description{static_cast<const void*>(__builtin_addressof(value)), text,
                                   nullptr, detail::describe_object(value), std::is_pointer_v<T>};
  using target = std::remove_pointer_t<T>;
  if constexpr (std::is_pointer_v<T> && !std::is_const_v<target> && !std::is_function_v<target>) {
    description.writable = value;
  }
  return description;
}

}  // namespace chunked::detail
