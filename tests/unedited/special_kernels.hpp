#pragma once

// The addresses of ordinary kernels, and of their variables, that need a test of their own.

#include "shape_kernels.hpp"

namespace unedited {

/// Room for an object with virtual functions.
struct alignas(16) object_slot {
  unsigned char bytes[16];
};

struct weights {
  unsigned values[16];
  int steps;
};

/// It has padding, and needs more alignment than the parameter before it.
struct alignas(16) padded_argument {
  unsigned char small;
  double real;
  unsigned short list[3];
  unsigned* out;
};

using step_function = unsigned (*)(unsigned x, int steps);

/// Those of special_kernels.cu. Unless it says otherwise, each thread writes one word of `out`.
struct special_kernel_table {
  /// Each thread makes an object, of one of three classes.
  void (*make_objects)(object_slot* slots, int n);
  void (*use_objects)(const object_slot* slots, unsigned* out, int n);

  /// Calls both step functions of the variable `chosen_steps`, and then the given one.
  void (*call_steps)(step_function given, unsigned* out, int n);
  /// Exchanges those two, by storing the functions' addresses.
  void (*exchange_steps)();
  const void* chosen_steps;

  void (*read_grid_constant)(weights table, unsigned* out);
  void (*take_arguments)(char letter, padded_argument padded, short number, const unsigned& input,
                         unsigned& total);

  /// Reads `offset` and the constant `factor`, and each thread adds 1 to `visits`.
  shape_kernel use_variables;
  const void* offset;
  const void* factor;
  const void* visits;

  /// Adds an element of the constant `settings`, which has 4,096, to the same one of `sums`.
  void (*add_setting)(unsigned* sums, unsigned index);
  const void* settings;

  /// The first thread prints "round 0" to "round 3", with a loop before each.
  shape_kernel print_rounds;

  /// Each thread counts in its word of `out`, until `*stop` is not 0.
  void (*count_until_told)(unsigned* out, const volatile unsigned* stop);
  /// A counted loop whose step is 0.
  shape_kernel endless_count;
  /// An unsigned index counts down for as long as it is at least 0.
  shape_kernel endless_countdown;
  /// A loop that has no exit.
  shape_kernel endless_loop;

  /// It has no loop, but much that a suspended block would have to save.
  shape_kernel large_without_loop;
  /// From sm_90 on, it runs in clusters of two blocks.
  shape_kernel in_clusters;

  /// second_twin.cu has kernels of the same two names.
  shape_kernel same_name;
  shape_kernel same_template;
};

extern const special_kernel_table special;

/// A static kernel with another body than special.same_name.
shape_kernel second_same_name();
/// The same instance of a template as special.same_template.
shape_kernel second_same_template();

/// Its file is built without PTX.
shape_kernel kernel_without_ptx();
shape_kernel kernel_that_launches();

}  // namespace unedited
