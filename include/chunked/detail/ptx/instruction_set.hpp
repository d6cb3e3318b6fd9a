#pragma once

#include <chunked/detail/ptx/code.hpp>

#include <cstdint>
#include <string_view>

// All that the rewriter knows of PTX's instructions and special registers. What is not listed here
// limits the slicing of a kernel.
namespace chunked::detail::ptx {

/// Costs are on the high side, for a device that is full of threads which all do the same.
namespace costs {
inline constexpr std::uint32_t double_precision = 8;
inline constexpr std::uint32_t near_memory = 4;
inline constexpr std::uint32_t subroutine = 20;
inline constexpr std::uint32_t far_memory = 100;
inline constexpr std::uint32_t contended = 1000;
inline constexpr std::uint32_t system_call = 16'384;
}  // namespace costs

inline bool has_any(const instruction& one, std::string_view qualifiers) {
  while (!qualifiers.empty()) {
    const std::string_view first = qualifiers.substr(0, qualifiers.find(' '));
    if (one.has(first)) return true;
    qualifiers.remove_prefix(first.size() + (first.size() < qualifiers.size() ? 1 : 0));
  }
  return false;
}

/// Whether a load may see another thread's write without a fence.
inline bool is_strong_load(const instruction& one) {
  return has_any(one, ".volatile .relaxed .acquire .mmio .ca .cg .cv");
}

/// Whether an instruction is a barrier for part of the block.
inline bool is_named_barrier(const instruction& one) {
  return one.does == effect::unsuspendable && is_among(one.base(), "bar barrier") &&
         !one.has(".cluster");
}

inline effect effect_of_barrier(const instruction& one) {
  if (one.has(".warp")) return effect::warp_operation;
  const bool counts_threads = one.operands.size() > (one.has(".red") ? 3U : 1U);
  return counts_threads || !has_any(one, ".sync .red") ? effect::unsuspendable : effect::barrier;
}

inline effect effect_of(const instruction& one) {
  const std::string_view base = one.base();
  if (is_among(base,
               "mov add mul fma mad setp selp cvt cvta and or xor not shl shr shf sub neg abs min "
               "max div rem rcp sqrt rsqrt sin cos lg2 ex2 tanh addc subc madc mul24 mad24 sad "
               "popc clz bfind fns brev bfe bfi szext bmsk dp4a dp2a testp copysign set slct cnot "
               "lop3 prmt isspacep createpolicy activemask vadd vsub vabsdiff vmin vmax vshl vshr "
               "vmad vset vadd2 vsub2 vavrg2 vabsdiff2 vmin2 vmax2 vset2 vadd4 vsub4 vavrg4 "
               "vabsdiff4 vmin4 vmax4 vset4")) {
    return effect::compute;
  }
  if (has_any(one, ".bulk .mbarrier .shared::cluster") || (one.has(".async") && base != "cp") ||
      is_among(base, "mbarrier wgmma alloca stacksave stackrestore mapa getctarank tensormap")) {
    return effect::unsuspendable;
  }
  if (base == "ld" || base == "ldu")
    return is_strong_load(one) ? effect::strong_read : effect::read;
  if (is_among(base,
               "st red sust sured cp prefetch prefetchu applypriority discard trap brkpt "
               "pmevent griddepcontrol")) {
    return effect::write;
  }
  if (base == "bar" || base == "barrier") {
    return one.has(".cluster") ? effect::unsuspendable : effect_of_barrier(one);
  }
  if (is_among(base, "shfl vote match redux elect mma wmma ldmatrix stmatrix movmatrix")) {
    return one.has(".sync") ? effect::warp_operation : effect::unsuspendable;
  }
  if (base == "atom") return effect::strong_read;
  if (is_among(base, "tex tld4 txq suld suq istypep")) return effect::read;
  if (is_among(base, "membar fence nanosleep")) return effect::fence;
  return base == "call" ? effect::call : effect::unknown;
}

inline std::uint32_t cost_of(const instruction& one) {
  const std::string_view base = one.base();
  if (one.does == effect::compute) {
    const std::uint32_t unit = one.has(".f64") ? costs::double_precision : 1;
    const bool is_long = is_among(base, "div rem rcp sqrt rsqrt") && !one.has(".approx");
    return is_long ? unit * costs::subroutine : unit;
  }
  if (one.does == effect::call || base == "nanosleep") return costs::system_call;
  if (one.does == effect::barrier || one.does == effect::warp_operation) return costs::subroutine;
  const bool is_atomic = base == "atom" || base == "red";
  if (one.has(".param")) return 1;
  if (has_any(one, ".shared .const")) return is_atomic ? costs::far_memory : costs::near_memory;
  if (one.has(".local")) return costs::subroutine;
  return is_atomic || one.does == effect::fence ? costs::contended : costs::far_memory;
}

/// Sets all that follows from the opcode and the operands.
inline void classify(instruction& one) {
  one.does = effect_of(one);
  one.cost = cost_of(one);
  const bool is_sync = one.base() == "bar" || one.base() == "barrier";
  one.has_result = !one.operands.empty() && !one.operands[0].empty() &&
                   one.operands[0][0].text != "[" && one.does != effect::write &&
                   one.does != effect::fence && (!is_sync || one.has(".red"));
}

/// Whether it is a barrier or a warp operation, and so waits for other threads.
inline bool is_meeting(const instruction& one) {
  return one.does == effect::barrier || one.does == effect::warp_operation;
}

/// The lanes that a warp operation waits for.
inline term mask_of(const instruction& one) {
  return one.has(".aligned") ? number_term(-1) : one.single(one.operands.size() - 1);
}

enum class special_kind : std::uint8_t {
  fixed,        ///< The same whenever the thread reads it, in any launch.
  changing,     ///< A clock, or the like.
  of_launch,    ///< It must be replaced: a block's index, the grid's size or its workspace.
  of_position,  ///< Where on the device the thread runs, which a resume changes.
  unknown,
};

inline special_kind kind_of_special(std::string_view name) {
  const std::string_view stem = name.substr(0, name.find('.'));
  if (is_among(stem,
               "%tid %ntid %laneid %lanemask_eq %lanemask_le %lanemask_lt %lanemask_ge "
               "%lanemask_gt %nsmid %nwarpid %dynamic_smem_size %cluster_ctaid %cluster_nctaid "
               "%cluster_ctarank %cluster_nctarank %is_explicit_cluster %reserved_smem_offset_1")) {
    return special_kind::fixed;
  }
  if (is_among(stem, "%clock %clock_hi %clock64 %globaltimer %globaltimer_lo %globaltimer_hi")) {
    return special_kind::changing;
  }
  const bool has_axis = is_among(name.substr(stem.size()), ".x .y .z");
  if ((has_axis && is_among(stem, "%ctaid %nctaid %clusterid %nclusterid")) ||
      is_among(name, "%envreg1 %envreg2")) {
    return special_kind::of_launch;
  }
  return is_among(name, "%smid %warpid") ? special_kind::of_position : special_kind::unknown;
}

/// The first special register of this kind that an instruction reads, or an empty name.
inline std::string_view find_special(const instruction& one, special_kind kind) {
  for (const operand& terms : one.operands) {
    for (const term& part : terms) {
      if (part.kind == term_kind::special && kind_of_special(part.text) == kind) return part.text;
    }
  }
  return {};
}

/// Whether it is cheap, cannot fail, and gives the same for the same operands in every launch.
inline bool is_repeatable(const instruction& one) {
  if (one.does == effect::constant_read) return true;
  const bool is_real = one.opcode.find("f16") != std::string::npos || has_any(one, ".f32 .f64");
  return one.does == effect::compute && !one.has(".cc") &&
         find_special(one, special_kind::changing).empty() &&
         (one.base() == "mov" ||
          (!is_real && is_among(one.base(),
                                "cvta cvt add sub mul mad shl shr and or xor not neg min max setp "
                                "selp bfi bfe")));
}

}  // namespace chunked::detail::ptx
