#pragma once

#include <cstddef>
#include <type_traits>
#include <typeinfo>

// What all entry points tell the engine about the user's code, without its types.
namespace chunked {

struct options;

namespace detail {

/// The engine's functions take as their `Options` a `const options*` or this. With this they leave
/// out checkpoints, so that a source file without options does not compile those.
struct no_options {};

/// The compiler's name for a kernel or a type, if it is known.
struct symbol {
  const char* mangled{};
  bool is_type{};
};

template <class T>
symbol type_symbol() {
#if defined(__cpp_rtti) || defined(_CPPRTTI)
  return {typeid(T).name(), true};
#else
  return {};
#endif
}

/// The bytes of a kernel's argument or of a function object, which may hold addresses.
struct job_object {
  const void* data{};
  std::size_t bytes{};  ///< 0 if it can hold none.
  bool runs_on_host{};  ///< If so, it may refer to variables that hold addresses.
};

template <class T>
job_object describe_object([[maybe_unused]] const T& value, bool runs_on_host = false) {
  if constexpr (std::is_class_v<T> || std::is_union_v<T>) {
    const volatile void* const data = __builtin_addressof(value);
    return {const_cast<const void*>(data), alignof(T) >= alignof(void*) ? sizeof(T) : 0,
            runs_on_host};
  } else {
    return {nullptr, 0, runs_on_host};
  }
}

/// Its address stands for a type. It is not const, since a linker may merge equal constants.
template <class T>
inline char type_identity{};

/// The function that a job over items calls.
struct callee {
  const void* identity{};
  symbol name;
  job_object object{};
};

template <class Function>
callee describe_callee(const Function& function, bool runs_on_host) {
  using type = std::decay_t<Function>;
  return {&type_identity<type>, type_symbol<type>(),
          detail::describe_object(function, runs_on_host)};
}

}  // namespace detail
}  // namespace chunked
