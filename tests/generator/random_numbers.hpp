#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>

namespace test::generator {

/// SplitMix64. The standard library's distributions differ between platforms, and so does the order
/// in which operands are evaluated: draw only once in an expression.
class random_numbers {
 public:
  explicit random_numbers(std::uint64_t seed) : state_(seed) {}

  unsigned word() {
    state_ += 0x9E3779B97F4A7C15U;
    std::uint64_t bits = (state_ ^ (state_ >> 30U)) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EBU;
    return static_cast<unsigned>(bits >> 32U);
  }

  /// Both ends are included.
  unsigned between(unsigned low, unsigned high) { return low + word() % (high - low + 1); }

  bool one_in(unsigned count) { return word() % count == 0; }

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[word() % choices.size()];
  }

  template <class List>
  const auto& pick_from(const List& choices) {
    return choices[word() % std::size(choices)];
  }

 private:
  std::uint64_t state_;
};

}  // namespace test::generator
