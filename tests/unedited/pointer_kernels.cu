// Ordinary kernels that hold addresses through their loops, in each way that a checkpoint has to
// restore or to refuse. Blocks have pointer_threads threads.

#include "pointer_helpers.cuh"
#include "pointer_kernels.hpp"

#include <cstdint>
#include <string_view>

namespace unedited {

extern "C" __global__ void advanced_to_end(pointer_task t) {
  unsigned* out = t.first + id();
  unsigned x = id();
  for (const unsigned* next = t.in + id(); next < t.in_end; next += threads()) {
    *out = x = churn(x + *next, t.steps) + static_cast<unsigned>(t.in_end - next);
    out += threads();
  }
}

/// Each pointer is the very start of a buffer, and so the end of another.
extern "C" __global__ void swapped_buffers(pointer_task t) {
  unsigned* from = t.first;
  unsigned* to = t.second;
#pragma unroll 1
  for (unsigned round = 0; round < rounds(t); ++round) {
    to[id()] = churn(from[id() ^ 1U] + t.in[id()], t.steps);
    __syncthreads();
    unsigned* const written = to;
    to = from;
    from = written;
  }
}

extern "C" __global__ void array_in_argument(pointer_task t) {
#pragma unroll 1
  for (unsigned round = 0; round < rounds(t); ++round) {
    unsigned* const own = t.both[(round + id()) % 2] + id();
    *own += churn(*own + round + id(), t.steps);
  }
}

extern "C" __global__ void pair_in_local_memory(pointer_task t) {
  unsigned* const sides[3] = {t.first + id(), t.second + id(), t.first + threads() + id()};
#pragma unroll 1
  for (unsigned round = 0; round < rounds(t); ++round) {
    unsigned* const own = sides[t.in[id() + round] % 3];
    *own += churn(*own + round + id(), t.steps);
  }
}

/// Pointers and numbers that look like them alternate in local memory.
extern "C" __global__ void stack_of_pointers(pointer_task t) {
  struct level {
    unsigned* place;
    wide number;
  } stack[pointer_rounds];
  unsigned x = id();
#pragma unroll 1
  for (unsigned depth = 0; depth < rounds(t); ++depth) {
    stack[depth] = {t.first + wide{depth} * threads() + id(), t.seed + x % 64};
    x = churn(x, t.steps);
  }
#pragma unroll 1
  for (unsigned depth = rounds(t); depth-- > 0;) {
    *stack[depth].place = x = churn(x + fold(stack[depth].number), t.steps);
  }
}

extern "C" __global__ void pointers_in_shared_memory(pointer_task t) {
  __shared__ unsigned* outputs[pointer_threads];
  __shared__ unsigned* slots[pointer_threads];
  __shared__ unsigned values[pointer_threads];
  outputs[threadIdx.x] = t.second + id();
  slots[threadIdx.x] = &values[threadIdx.x ^ 3U];
  __syncthreads();
  *slots[threadIdx.x ^ 5U] = churn(id(), 3 * t.steps);
  __syncthreads();
  *outputs[threadIdx.x ^ 7U] = churn(*slots[threadIdx.x ^ 1U], 3 * t.steps);
}

/// One pointer walks through local, shared, global or __device__ memory, by the thread.
extern "C" __global__ void into_each_space(pointer_task t) {
  __shared__ unsigned tile[pointer_threads][pointer_rounds];
  unsigned own[pointer_rounds];
  unsigned* const kept = t.second + wide{id()} * pointer_rounds;
  const unsigned space = id() < variable_threads ? id() % 4 : id() % 3;
  unsigned* const near = space == 0 ? own : tile[threadIdx.x];
  unsigned* const global = space == 2 ? kept : rows[id()];
  unsigned* next = space < 2 ? near : global;
  const unsigned* factor = factors;
  unsigned x = id();
#pragma unroll 1
  for (unsigned round = 0; round < rounds(t); ++round) *next++ = x = churn(x + *factor++, t.steps);

#pragma unroll 1
  for (unsigned round = 0; round < rounds(t); ++round) x = mix(x + *--next);
  t.first[id()] = x;
}

extern "C" __global__ void null_or_pointer(pointer_task t) {
  const unsigned* best = nullptr;
  unsigned x = id();
#pragma unroll 1
  for (unsigned round = 0; round < rounds(t); ++round) {
    x = churn(x, t.steps);
    if (x % 8 == 0) best = &t.in[x % t.words];
  }
  t.first[id()] = best != nullptr ? *best : x;
}

/// Random 64-bit state stays near the seed, in a register and in local and shared memory.
extern "C" __global__ void like_addresses(pointer_task t) {
  __shared__ wide tile[pointer_threads];
  wide own[4] = {t.seed, t.seed + 4, t.seed + 8, t.seed + 12};
  wide state = tile[threadIdx.x] = t.seed;
  unsigned x = id();
  for (unsigned i = 0; i < pointer_rounds * t.steps; ++i) {
    x = mix(x + fold(state) + fold(own[x % 4]) + fold(tile[threadIdx.x]));
    state = t.seed + x % t.words;
    own[i % 4] = state + 1;
    tile[threadIdx.x] = state + 2;
  }
  t.first[id()] = x;
}

extern "C" __global__ void struct_for_helper(pointer_task t) {
  cursor own{t.first + id(), t.in + id(), id()};
  walk(own, t.steps);
  own.from += threads();
  walk(own, t.steps);
  t.second[id()] = own.x;
}

extern "C" __global__ void pointer_in_constant(pointer_task t) {
  const unsigned* next = settings.table + id() % 2;
  unsigned x = id();
#pragma unroll 1
  for (unsigned round = 0; round < rounds(t); ++round)
    x = churn(x + *next++ * settings.scale, t.steps);
  t.first[id()] = x;
}

extern "C" __global__ void aligned_pointer(pointer_task t) {
  const unsigned* next = t.in + id();
  unsigned x = id();
#pragma unroll 1
  for (unsigned round = 0; round < rounds(t); ++round, next += threads()) {
    const auto bits = reinterpret_cast<std::uintptr_t>(next);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): as kernels do that load whole vectors
    const auto* const aligned = reinterpret_cast<const unsigned*>(bits & ~std::uintptr_t{15});
    x = churn(x + static_cast<unsigned>(bits % 16), t.steps);
    x += aligned[x % 4];
  }
  t.first[id()] = x;
}

extern "C" __global__ void hashed_address(pointer_task t) {
  t.first[id()] = churn(fold(reinterpret_cast<std::uintptr_t>(t.first + id())), t.steps);
}

extern "C" __global__ void stored_address(pointer_task t) {
  reinterpret_cast<const unsigned**>(t.first)[id()] = t.in + churn(t.in[id()], t.steps) % t.words;
}

extern "C" __global__ void loaded_pointer(pointer_task t) {
  t.first[id()] = churn(*reinterpret_cast<const unsigned* const*>(t.in)[id()], t.steps);
}

extern "C" __global__ void mixed_stack(pointer_task t) {
  unsigned* stack[pointer_rounds];
#pragma unroll 1
  for (unsigned depth = 0; depth < rounds(t); ++depth)
    stack[depth] = (t.in[depth] % 2 == 0 ? t.first : t.second) + id();
#pragma unroll 1
  for (unsigned depth = 0; depth < rounds(t); ++depth) *stack[depth] += churn(depth, t.steps);
}

pointer_kernel find_pointer_kernel(std::string_view name) {
  if (name == "advanced_to_end") return advanced_to_end;
  if (name == "swapped_buffers") return swapped_buffers;
  if (name == "array_in_argument") return array_in_argument;
  if (name == "pair_in_local_memory") return pair_in_local_memory;
  if (name == "stack_of_pointers") return stack_of_pointers;
  if (name == "pointers_in_shared_memory") return pointers_in_shared_memory;
  if (name == "into_each_space") return into_each_space;
  if (name == "null_or_pointer") return null_or_pointer;
  if (name == "like_addresses") return like_addresses;
  if (name == "struct_for_helper") return struct_for_helper;
  if (name == "pointer_in_constant") return pointer_in_constant;
  if (name == "aligned_pointer") return aligned_pointer;
  if (name == "hashed_address") return hashed_address;
  if (name == "stored_address") return stored_address;
  if (name == "loaded_pointer") return loaded_pointer;
  if (name == "mixed_stack") return mixed_stack;
  return nullptr;
}

}  // namespace unedited
