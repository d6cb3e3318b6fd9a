#pragma once

#include <string_view>

// The pieces of text from which kernels are made.
//
// A team is the threads that run a statement equally often, and so may wait for each other in it.
// Each thread has a state `s`: the integer a, the hash h, and f, g and d, which stay within
// [-1, 1]. Its index is t in the block and `me` in the grid. A thread writes only its own word of a
// shared array, and reads another's only between two barriers.
//
//   @         a number that is unique to this use of the form
//   $odd      an odd constant                   $c       a constant between 0.3 and 0.49
//   $int      an integer of the thread's own    $cond    a condition of the thread's own
//   $key      an integer that the team shares   $same    a condition that the team shares
//   $mask     names the team's lanes            $lane    one of the team's lanes
//   $tile     the team consists of aligned runs of this many lanes
//   $step     a number below $tile              $other   a thread of the block
//   $words    a shared array                    $plain   a statement that only computes
//   $body     statements for the team           $alone   statements for single threads
//   $exit     a jump that the team takes now and then
namespace test::generator {

enum class team { thread, warp, block };

/// Each kernel draws on only some of these, so that it has much of them.
enum class topic {
  integers,
  floats,
  doubles,
  branches,
  local_array,
  shared_arrays,
  barriers,
  warp_operations,
  separate_meetings,
  global_atomics,
  shared_atomics,
  locks,
};

struct form {
  topic about;
  team needs;
  unsigned wait;  ///< Roughly the cycles that a GPU waits in it, beyond those of arithmetic.
  std::string_view text;
};

/// What every kernel begins with.
inline constexpr std::string_view preamble = R"(struct state {
unsigned a, h;
float f, g;
double d;
};
__device__ __forceinline__ float unit(unsigned x) { return (int)x * 4.6e-10f; }
#undef NOTE
#undef NOTE_FLOAT
#undef NOTE_DOUBLE
#define NOTE(x) s.h = s.h * 0x9E3779B1u + (x)
#define NOTE_FLOAT(x) NOTE(__float_as_uint(x))
#define NOTE_DOUBLE(x) NOTE((unsigned)__double_as_longlong(x))
)";

/// What every function begins with. Four threads share a cell: a sum, a maximum, a lock, and the
/// word that it guards.
inline constexpr std::string_view indices =
    R"(const unsigned t = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
const unsigned lane = t & 31;
const unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
const unsigned me = block * threads + t, all = gridDim.x * gridDim.y * gridDim.z * threads;
unsigned* const cell = out + all + me % ((all + 3) / 4) * 4;
)";

inline constexpr std::string_view store_result =
    "out[me] = s.h + s.a + __float_as_uint(s.f) * 3 + __float_as_uint(s.g) * 5 + "
    "(unsigned)__double_as_longlong(s.d);";

inline constexpr std::string_view read_shared_cell =
    "__syncthreads();\nNOTE(cells[t / 4][0] + cells[t / 4][1] * 3 + cells[t / 4][3] * 5);\n"
    "__syncthreads();";

inline constexpr std::string_view integers[] = {"s.a", "s.h", "(s.a ^ s.h)", "(s.a + $key)",
                                                "(s.h * $odd)"};

inline constexpr std::string_view conditions[] = {
    "(s.a & 0x400) != 0", "s.h > $odd",   "s.f < s.g",       "(int)s.a < 0",
    "(s.h >> 29) != 0",   "(t & 1) != 0", "s.a >> 30 == 0u", "lane < 11"};

inline constexpr form statements[] = {
    {topic::integers, team::thread, 0, "s.a = (s.a ^ (s.a >> 15)) * $odd + $key;"},
    {topic::integers, team::thread, 0, "s.a += __umulhi($int, $odd) + __popc(s.h);"},
    {topic::integers, team::thread, 40, "NOTE(in[$int >> 26]);"},
    {topic::integers, team::thread, 60, "NOTE($int / ((s.a >> 20) + 1));"},
    {topic::integers, team::thread, 0, "NOTE(min((int)$int, (int)s.a >> 3));"},
    {topic::integers, team::thread, 0,
     "NOTE((unsigned)(((unsigned long long)s.a * $odd + s.h) >> 19));"},
    {topic::integers, team::thread, 0,
     R"(asm("add.cc.u32 %0, %0, %2; addc.u32 %1, %1, %2;" : "+r"(s.a), "+r"(s.h) : "r"($odd));)"},

    // Most of these leave a product in the state, for whichever sum comes next.
    {topic::floats, team::thread, 0, "s.f = s.f * $cf + unit($int) * $cf;"},
    {topic::floats, team::thread, 0, "NOTE_FLOAT(s.f + s.g);\ns.f = unit($int) * $cf;"},
    {topic::floats, team::thread, 0, "NOTE_FLOAT(s.g - $cf);\ns.g = s.f * unit($int);"},
    {topic::floats, team::thread, 0, "s.g = (s.g - s.f) * $cf;\nNOTE_FLOAT(s.g + s.f);"},
    {topic::floats, team::thread, 0, "NOTE_FLOAT(s.f * s.g + s.f * $cf);"},
    {topic::floats, team::thread, 80, "s.f = sqrtf(fabsf(s.g)) / (s.f * s.f + 1.5f);"},
    {topic::floats, team::thread, 0,
     "const float p@ = s.f * unit($int);\n$body\nNOTE_FLOAT(p@ + s.g);"},
    {topic::floats, team::thread, 0,
     "const float p@ = s.g * $cf;\nNOTE_FLOAT(p@ - s.f);\n$body\ns.g = (p@ + unit($int)) * $cf;"},

    {topic::doubles, team::thread, 10, "s.d = s.d * $c + unit($int) * $c;"},
    {topic::doubles, team::thread, 10, "NOTE_DOUBLE(s.d + s.f);\ns.d = (int)$int * 4.1e-10;"},
    {topic::doubles, team::thread, 10, "s.d = (s.d - s.g) * $c;\ns.f = (float)(s.d + $c) * $cf;"},
    {topic::doubles, team::thread, 10,
     "const double p@ = s.d * $c;\nNOTE_DOUBLE(p@ - s.g);\n$body\nNOTE_DOUBLE(p@ + s.d);"},

    {topic::branches, team::thread, 10, "if ($same) {\n$body\n}"},
    {topic::branches, team::thread, 10, "if ($same) {\n$body\n} else {\n$body\n}"},
    {topic::branches, team::thread, 20, "if ($cond) {\n$alone\n}"},
    {topic::branches, team::thread, 20, "if ($cond) {\n$alone\n} else {\n$alone\n}"},
    {topic::branches, team::thread, 10, "$exit\n$plain"},
    {topic::branches, team::thread, 10, "$plain\n$exit"},
    {topic::branches, team::thread, 30,
     "switch ($key * $odd >> 30) {\ncase 0: $plain\ncase 1: $body\nbreak;\ndefault: $plain\n}"},
    {topic::branches, team::thread, 100,
     "switch ($int >> 29) {\ncase 0: s.a += $odd; break;\ncase 1: s.h ^= s.a;\n"
     "case 2: s.f *= $cf; break;\ncase 3: $alone\nbreak;\ncase 4: s.g *= s.f; break;\n"
     "case 5: s.a *= $odd; break;\ncase 6: $plain\n}"},

    {topic::local_array, team::thread, 40, "local[$int >> 30] += s.h;\nNOTE(local[s.a >> 30]);"},
    {topic::local_array, team::thread, 40,
     "unsigned own@[3] = {s.a, s.h, t};\nown@[s.a >> 31] ^= $odd;\n$body\n"
     "NOTE(own@[(s.h >> 31) + 1]);"},

    {topic::shared_arrays, team::thread, 30, "NOTE($words[t]);\n$words[t] = $int;"},
    {topic::shared_arrays, team::warp, 40,
     "$words[t] += $int;\n__syncwarp($mask);\nNOTE($words[t - lane + $lane]);\n"
     "__syncwarp($mask);"},
    {topic::shared_arrays, team::block, 90,
     "$words[t] ^= $int;\n__syncthreads();\nNOTE($words[$other]);\n$plain\n__syncthreads();"},
    {topic::shared_arrays, team::block, 90,
     "const float p@ = s.f * unit($int);\n$words[t] = __float_as_uint(p@ - s.f);\n"
     "__syncthreads();\nNOTE_FLOAT(p@ - unit($words[$other]));\n__syncthreads();"},

    {topic::barriers, team::block, 30, "__syncthreads();"},
    {topic::barriers, team::block, 40, "NOTE(__syncthreads_count($cond));"},
    {topic::barriers, team::block, 40, "NOTE(__syncthreads_and(s.a > 0x4000000));"},
    {topic::barriers, team::block, 40, "if (__syncthreads_or(s.h < 0x8000000)) {\n$body\n}"},
    {topic::barriers, team::block, 30,
     "const float p@ = s.f * s.g;\nNOTE_FLOAT(p@ + s.f);\n__syncthreads();\nNOTE_FLOAT(p@ - s.g);"},

    {topic::warp_operations, team::warp, 30, "NOTE(__shfl_sync($mask, $int, $lane));"},
    {topic::warp_operations, team::warp, 30, "s.a += __shfl_up_sync($mask, s.h, $step, $tile);"},
    {topic::warp_operations, team::warp, 30,
     "s.f = (s.f + __shfl_down_sync($mask, s.g, $step, $tile)) * $cf;"},
    {topic::warp_operations, team::warp, 30,
     "const float p@ = s.g * unit($int);\n"
     "NOTE_FLOAT(p@ + __shfl_xor_sync($mask, p@ - s.f, $step));"},
    {topic::warp_operations, team::warp, 40,
     "s.d = (s.d + __shfl_xor_sync($mask, s.d, $step)) * $c;"},
    {topic::warp_operations, team::warp, 20, "NOTE(__ballot_sync($mask, $cond));"},
    {topic::warp_operations, team::warp, 20,
     "NOTE(__any_sync($mask, s.a < 0x10000000) + 2 * __all_sync($mask, s.h > 0x10000000));"},
    {topic::warp_operations, team::warp, 80, "NOTE(__match_any_sync($mask, $int >> 30));"},
    {topic::warp_operations, team::warp, 10, "__syncwarp($mask);\n$plain"},
    {topic::warp_operations, team::warp, 30,
     "#if __CUDA_ARCH__ >= 800\nNOTE(__reduce_add_sync($mask, $int));\n#else\n"
     "NOTE(__ballot_sync($mask, $cond));\n#endif"},

    {topic::separate_meetings, team::warp, 150,
     "if ($cond) {\n$alone\nNOTE(__shfl_sync($mask, s.a, $lane));\n} else {\n"
     "s.a ^= __shfl_sync($mask, s.h, $lane);\n$plain\n}"},
    {topic::separate_meetings, team::warp, 100,
     "if ($cond) {\n$alone\n$words[t] += s.a;\n__syncwarp($mask);\n} else {\n__syncwarp($mask);\n"
     "$plain\n}\nNOTE($words[t - lane + $lane]);\n__syncwarp($mask);"},
    {topic::separate_meetings, team::block, 150,
     "if ($cond) {\n$alone\n$words[t] += s.a;\n__barrier_sync(0);\n} else {\n__barrier_sync(0);\n"
     "$plain\n}\nNOTE($words[$other]);\n__barrier_sync(0);"},

    {topic::global_atomics, team::thread, 100, "atomicAdd(cell, $int);"},
    {topic::global_atomics, team::thread, 100, "atomicMax(cell + 1, $int);"},
    {topic::global_atomics, team::thread, 2500,
     "unsigned seen@ = 0, expected@;\ndo {\nexpected@ = seen@;\n"
     "seen@ = atomicCAS(cell, expected@, expected@ + s.h);\n} while (seen@ != expected@);"},

    {topic::shared_atomics, team::thread, 40, "atomicXor(&cells[t % cell_count][0], $int);"},
    {topic::shared_atomics, team::thread, 40, "atomicMax(&cells[t / 4][1], $int);"},
    {topic::shared_atomics, team::block, 100, read_shared_cell},

    {topic::locks, team::thread, 15000,
     "while (atomicCAS(cell + 2, 0, 1) != 0) {}\n__threadfence();\n"
     "const unsigned held@ = *(volatile unsigned*)(cell + 3);\n$plain\n"
     "*(volatile unsigned*)(cell + 3) = held@ + s.h;\n__threadfence();\natomicExch(cell + 2, 0);"},
    {topic::locks, team::thread, 3000,
     "unsigned* const cell@ = cells[t % cell_count];\nwhile (atomicExch(cell@ + 2, 1) != 0) {}\n"
     "__threadfence_block();\nconst unsigned held@ = *(volatile unsigned*)(cell@ + 3);\n"
     "for (unsigned i = 0; i < in[0]; ++i) s.a = s.a * $odd + i;\n"
     "*(volatile unsigned*)(cell@ + 3) = held@ + s.a;\n__threadfence_block();\n"
     "atomicExch(cell@ + 2, 0);"},
    {topic::locks, team::thread, 3000,
     "unsigned* const cell@ = cells[t / 4];\nfor (bool done = false; !done;) {\n"
     "if (atomicCAS(cell@ + 2, 0, 1) != 0) continue;\n__threadfence_block();\n"
     "*(volatile unsigned*)(cell@ + 3) += s.h;\n__threadfence_block();\n"
     "atomicExch(cell@ + 2, 0);\ndone = true;\n}"},
};

/// A loop of about e@ iterations, whose counter is i@. Its body goes between `head` and `tail`.
/// $unroll is a pragma or nothing.
struct loop_form {
  team needs;
  std::string_view head;
  std::string_view tail;
  bool takes_break = true;
};

inline constexpr loop_form loops[] = {
    {team::thread, "$unroll\nfor (int i@ = 0; i@ < e@; ++i@) {", "}"},
    {team::thread, "$unroll\nfor (int i@ = 1; i@ <= e@; ++i@) {", "}"},
    {team::thread, "$unroll\nfor (int i@ = e@; i@ > 0; --i@) {", "}"},
    {team::thread, "$unroll\nfor (int i@ = e@ - 3; i@ >= -2; --i@) {", "}"},
    {team::thread, "$unroll\nfor (unsigned i@ = $key & 3; i@ < 5u * e@; i@ += 5) {", "}"},
    {team::thread, "$unroll\nfor (int i@ = 3 * e@; i@ > 1; i@ -= 3) {", "}"},
    {team::thread, "const int by@ = in[1];\n$unroll\nfor (int i@ = 0; i@ < e@ * by@; i@ += by@) {",
     "}"},
    {team::thread, "$unroll\nfor (int i@ = 0x7fffffff - e@; i@ < 0x7fffffff; ++i@) {", "}"},
    {team::thread, "$unroll\nfor (unsigned i@ = 0u - 2u; i@ != e@ - 2u; ++i@) {", "}"},
    {team::thread, "$unroll\nfor (long long i@ = 0xfffffffeLL; i@ < 0xfffffffeLL + e@; ++i@) {",
     "}"},
    {team::thread, "$unroll\nfor (unsigned long long i@ = e@; i@-- > 0;) {", "}"},
    {team::thread, "$unroll\nfor (float i@ = 0; i@ < e@; i@ += 1) {", "}"},
    {team::thread, "int i@ = 0;\n$unroll\nwhile (i@ < e@) {\ni@ += 1 + ($key >> 9 & 1);", "}"},
    {team::thread, "int i@ = 0;\n$unroll\ndo {\n++i@;", "} while (i@ < e@);"},
    {team::thread, "$unroll\nfor (int i@ = 0;; ++i@) {\n$plain\nif (i@ >= e@) break;", "}"},
    {team::thread, "int i@ = 0;\ntop@: {", "}\nif (++i@ < e@) goto top@;", false},
    // It has two entries.
    {team::thread, "int i@ = 0;\nif ($same) goto middle@;\ntop@: $plain\nmiddle@: {",
     "}\nif (++i@ < e@) goto top@;", false},
    {team::warp, "for (int i@ = 0; __any_sync($mask, i@ + (int)(s.a >> 31) < e@); ++i@) {", "}"},
    {team::block, "for (int i@ = 0; __syncthreads_or(i@ + (int)(s.a >> 31) < e@); ++i@) {", "}"},
    // The lanes run the body equally often, but do not enter the inner loop together.
    {team::warp,
     "const int rows@ = 1 + (lane & 1), columns@ = (e@ + 1) / 2 * 2 / rows@;\nint i@ = 0;\n"
     "for (int row@ = 0; row@ < rows@; ++row@) {\n$unroll\n"
     "for (int column@ = 0; column@ < columns@; ++column@, ++i@) {",
     "}\n}", false},
};

}  // namespace test::generator
