#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

// How to launch the kernels of pointer_kernels.cu, which hold addresses through their loops.
namespace unedited {

/// The three buffers have `words` words each. `first` and `second` are written, and start as zeros.
struct pointer_task {
  unsigned* first;
  unsigned* second;
  const unsigned* in;
  const unsigned* in_end;
  unsigned* both[2];
  /// A number, which the tests choose so that it looks like an address.
  std::uint64_t seed;
  unsigned words;
  unsigned steps;
};

constexpr unsigned pointer_threads = 32;
constexpr unsigned pointer_rounds = 6;

constexpr unsigned pointer_words(unsigned blocks) {
  return blocks * pointer_threads * pointer_rounds;
}

/// Lays the buffers side by side, so that one ends where the next begins.
inline pointer_task task_in(unsigned* arena, unsigned size, bool is_swapped, std::uint64_t seed,
                            unsigned steps) {
  unsigned* const first = arena + (is_swapped ? std::size_t{2} * size : 0);
  unsigned* const second = arena + size;
  const unsigned* const in = arena + (is_swapped ? 0 : std::size_t{2} * size);
  return {first, second, in, in + size, {first, second}, seed, size, steps};
}

struct pointer_case {
  std::string_view name;
  std::string_view refusal{};  ///< A part of the message, if a checkpoint is refused.
};

inline constexpr pointer_case pointer_cases[] = {
    {"advanced_to_end"},
    {"swapped_buffers"},
    {"array_in_argument"},
    {"pair_in_local_memory"},
    {"stack_of_pointers"},
    {"pointers_in_shared_memory"},
    {"into_each_space"},
    {"null_or_pointer"},
    {"like_addresses"},
    {"struct_for_helper"},
    {"pointer_in_constant"},
    {"aligned_pointer"},
    {"hashed_address", "computes with the bits of an address"},
    {"stored_address", "stores an address in global memory"},
    {"loaded_pointer", "follows a pointer that it reads from global memory"},
    {"mixed_stack", "may hold pointers into several buffers"},
};

using pointer_kernel = void (*)(pointer_task task);

/// Null if there is no such kernel.
pointer_kernel find_pointer_kernel(std::string_view name);

}  // namespace unedited
