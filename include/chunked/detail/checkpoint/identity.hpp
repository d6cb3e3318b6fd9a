#pragma once

#include <chunked/detail/entry/declared_buffers.hpp>
#include <chunked/detail/entry/kernel_arguments.hpp>
#include <chunked/detail/entry/kernel_call.hpp>
#include <chunked/detail/job/facts.hpp>
#include <chunked/detail/platform/symbol.hpp>
#include <chunked/detail/text.hpp>
#include <chunked/error.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

// What a call of each entry point says about which job it is.

namespace chunked::detail {

inline facts identify_call(const char* entry_point, const char* callee, symbol name) {
  facts identity{{"entry point", entry_point}};
  if (name.mangled != nullptr) identity.push_back({callee, source_name(name)});
  return identity;
}

/// Refuses a pointer through which the kernel could write memory that has not been declared.
inline void check_arguments(const declared_buffers& buffers, const kernel_call& call) {
  for (std::size_t i = 0; i < call.described; ++i) {
    const volatile void* const writable = call.descriptions[i].writable;
    if (writable == nullptr || buffers.holds(writable)) continue;
    throw error(failure::misuse,
                "the kernel may write through its argument " + std::to_string(i + 1) +
                    ", which lies in no buffer that options.checkpoint declares, so a restart "
                    "would lose what it wrote. Declare that memory with keep(); or with input() if "
                    "it is only read, or ignore() if it is scratch.");
  }
}

/// Without the arguments.
inline facts identify_launch(symbol kernel, const launch_config& config) {
  facts identity = identify_call("chunked_launch", "kernel", kernel);
  identity.push_back({"grid", to_text(config.grid)});
  identity.push_back({"block", to_text(config.block)});
  identity.push_back({"dynamic shared size", std::to_string(config.shared_bytes)});
  identity.push_back({"launch", config.cooperative ? "cooperative" : "plain"});
  return identity;
}

inline void identify_argument(facts& identity, std::size_t index,
                              const argument_description& argument) {
  std::string text = argument.text(argument.value);
  if (!text.empty())
    identity.push_back({"value of argument " + std::to_string(index + 1), std::move(text)});
}

inline facts identify_launch(symbol kernel, const kernel_call& call) {
  facts identity = identify_launch(kernel, call.config);
  for (std::size_t i = 0; i < call.described; ++i)
    identify_argument(identity, i, call.descriptions[i]);
  return identity;
}

inline facts identify_items(const char* entry_point, symbol function, std::uint64_t count) {
  facts identity = identify_call(entry_point, "function", function);
  identity.push_back({"count", std::to_string(count)});
  return identity;
}

}  // namespace chunked::detail
