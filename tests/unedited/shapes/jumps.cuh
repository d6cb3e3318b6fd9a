#pragma once

// Control flow that is no nest of loops, and code that the compiler does not look into.

#include "common.cuh"

namespace unedited {

/// An interpreter's loop around a dense switch.
SHAPE(dense_switch) {
  unsigned x = thread_id();
  for (unsigned i = 0; i < trips(n); ++i) {
    // clang-format off
    switch (in[(i + blockIdx.x + threadIdx.x / 16) & input_mask] % 10) {
      case 0: x = mix(x); break;
      case 1: x += i; break;
      case 2: x = churn(x, i % 4); break;
      case 3: x ^= x >> 7U; continue;
      case 4: x *= 77; [[fallthrough]];
      case 5: x -= in[i % 64]; break;
      case 6: x = __brev(x); break;
      case 7: out[thread_id()] += x; break;
      case 8: x = ~x * 9; break;
      default: x ^= x << 9U;
    }
    // clang-format on
    ++x;
  }
  out[thread_id()] += x;
}

/// A loop whose only backward branches are those of a jump table.
SHAPE(jump_table) {
  unsigned x = thread_id();
  unsigned left = trips(n);
  asm volatile(
      "{\n"
      "  .reg .pred ended;\n"
      "  .reg .u32 choice;\n"
      "  table: .branchtargets scale, flip, count, done;\n"
      "scale:\n"
      "  mad.lo.u32 %0, %0, 747796405, 1;\n"
      "flip:\n"
      "  shr.u32 choice, %0, 13;\n"
      "  xor.b32 %0, %0, choice;\n"
      "count:\n"
      "  add.u32 %0, %0, %1;\n"
      "  sub.u32 %1, %1, 1;\n"
      "  setp.eq.u32 ended, %1, 0;\n"
      "  add.u32 choice, %1, %2;\n"
      "  rem.u32 choice, choice, 3;\n"
      "  selp.u32 choice, 3, choice, ended;\n"
      "  brx.idx choice, table;\n"
      "done:\n"
      "}"
      : "+r"(x), "+r"(left)
      : "r"(threadIdx.x / 32));
  out[thread_id()] += x;
}

/// A loop with two entries.
SHAPE(irreducible_loop) {
  unsigned x = thread_id();
  int left = n;
  if (in[thread_id() & input_mask] % 2 == 0) goto second;
first:
  x = mix(mix(x) + in[x % 64]);
  if (--left <= 0) goto done;
second:
  x = mix(mix(x + 3) ^ in[x % 32]);
  if (--left > 0) goto first;
done:
  out[thread_id()] += x;
}

/// Each use repeats the same label and register names, in a scope of its own.
__device__ __forceinline__ unsigned count_in_assembly(unsigned x, unsigned steps) {
  unsigned high = 1;
  asm volatile(
      "{\n"
      "  .reg .pred more;\n"
      "  .reg .u32 i, low;\n"
      "  mov.u32 i, 0; mov.u32 low, 5;\n"
      "again:\n"
      "  add.cc.u32 low, low, %0;\n"
      "  addc.cc.u32 %1, %1, low;\n"
      "  madc.lo.u32 %0, %0, 747796405, %1;\n"
      "  add.u32 i, i, 1;\n"
      "  setp.lt.u32 more, i, %2;\n"
      "  @more bra again;\n"
      "}"
      : "+r"(x), "+r"(high)
      : "r"(steps));
  return x ^ high;
}

SHAPE(assembly_labels) {
  const unsigned first = count_in_assembly(mix(thread_id()), trips(n));
  out[thread_id()] += count_in_assembly(first, trips(n) / 2 + threadIdx.x % 3);
}

/// A sum of 96 bits, whose carries pass from one asm statement to the next.
SHAPE(carry_chain) {
  unsigned low = mix(thread_id());
  unsigned middle = mix(low);
  unsigned high = 0;
  for (int i = 0; i < n; ++i) {
    const unsigned term = mix(low + high);
    asm volatile("add.cc.u32 %0, %0, %1;" : "+r"(low) : "r"(term));
    asm volatile("addc.cc.u32 %0, %0, %1;" : "+r"(middle) : "r"(term));
    asm volatile("addc.u32 %0, %0, 0;" : "+r"(high));
  }
  out[thread_id()] += low ^ middle ^ high;
}

}  // namespace unedited
