#pragma once

#include <chunked/detail/ptx/analyses/definitions.hpp>
#include <chunked/detail/ptx/analyses/job_reads.hpp>
#include <chunked/detail/ptx/analyses/lockstep.hpp>
#include <chunked/detail/ptx/code.hpp>
#include <chunked/detail/ptx/instruction_set.hpp>
#include <cstddef>
#include <string_view>

#include <algorithm>
#include <cstdint>

namespace chunked::detail::ptx {

/// A group of threads that starts at a multiple of its size, as the logarithm of that size.
using scope = id;
inline constexpr scope lane_scope = 0;
inline constexpr scope warp_scope = 5;
inline constexpr scope block_scope = 6;  ///< Whatever the block's size.

/// Recognises the values that follow a thread's place in its warp.
class lane_patterns {
 public:
  /// @param has_whole_warps As in rewrite_settings.
  lane_patterns(const definitions& written, bool has_whole_warps)
      : written_(&written), has_whole_warps_(has_whole_warps) {}

  /// The threads that a meeting waits for, or lane_scope if they may be no such group.
  [[nodiscard]] scope scope_of(const instruction& meeting) const {
    if (meeting.does == effect::barrier) return block_scope;
    if (is_full_mask(written_->folded(mask_of(meeting)))) return warp_scope;
    // A tile's mask has a one for each of its lanes, shifted up to its first lane.
    const instruction* const shift = source_of(mask_of(meeting), "shl.b32");
    const instruction* const first =
        shift != nullptr ? source_of(shift->single(2), "and.b32") : nullptr;
    if (first == nullptr) return lane_scope;
    const std::uint32_t kept = bits_of(first->single(2));
    const scope size = trailing_zeros(kept);
    const bool is_within_warp = kept < 32 || reads(first->single(1), "%laneid");
    const bool is_tile = size < warp_scope && kept % 32 == 32 - (1U << size) && is_within_warp &&
                         bits_of(shift->single(1)) == (1U << (1U << size)) - 1 &&
                         counts_in(first->single(1)) == warp_scope;
    return is_tile ? size : lane_scope;
  }

  /// The group in which a result is the same although it comes from a thread's number, as that of
  /// `threadIdx.x / 32` or `threadIdx.x < 32`.
  [[nodiscard]] scope rounds_to(const instruction& one) const {
    const term by = written_->folded(one.single(2));
    if (by.kind != term_kind::number || one.operands.size() != 3) return lane_scope;
    const auto number = static_cast<std::uint32_t>(by.value);
    scope dropped = lane_scope;
    if (one.base() == "shr") dropped = number;
    if (one.base() == "and") dropped = trailing_zeros(number);
    if (one.base() == "setp" && has_any(one, ".lt .lo .ge .hs")) dropped = trailing_zeros(number);
    if (one.base() == "setp" && has_any(one, ".le .ls .gt .hi"))
      dropped = trailing_zeros(number + 1);
    return dropped != lane_scope ? (std::min)(dropped, counts_in(one.single(1))) : lane_scope;
  }

  [[nodiscard]] bool is_number(const term& value, std::uint32_t bits) const {
    return bits_of(value) == bits;
  }

  [[nodiscard]] scope same_in(std::string_view special) const {
    const std::string_view stem = special.substr(0, special.find('.'));
    if (is_among(stem, "%ntid %dynamic_smem_size")) return block_scope;
    return has_whole_warps_ && is_among(special, "%tid.y %tid.z") ? warp_scope : lane_scope;
  }

 private:
  static constexpr int deepest = 8;

  static scope trailing_zeros(std::uint32_t bits) {
    scope count = 0;
    while (count < warp_scope && (bits >> count & 1U) == 0) ++count;
    return count;
  }

  /// 0 for what is no number.
  [[nodiscard]] std::uint32_t bits_of(const term& value) const {
    const term number = written_->folded(value);
    return number.kind == term_kind::number ? static_cast<std::uint32_t>(number.value) : 0;
  }

  [[nodiscard]] const instruction* source_of(const term& value, std::string_view opcode) const {
    const instruction* const source = written_->only(value);
    return source != nullptr && source->opcode == opcode ? source : nullptr;
  }

  // NOLINTBEGIN(misc-no-recursion): at most eight deep
  /// The largest group, up to a warp, in which a value counts up by one from a multiple of its
  /// size.
  [[nodiscard]] scope counts_in(const term& value, int depth = 0) const {
    if (value.text == "%laneid" || (value.text == "%tid.x" && has_whole_warps_)) return warp_scope;
    const instruction* const source = written_->only(value);
    if (source == nullptr || depth == deepest) return lane_scope;
    const auto counts = [&](std::size_t place) {
      return counts_in(source->single(place), depth + 1);
    };
    if (is_copy(*source)) return counts(1);
    if (source->opcode == "and.b32")
      return (std::min)(counts(1), trailing_zeros(~bits_of(source->single(2))));
    if (is_among(source->opcode, "mad.lo.s32 mad.lo.u32"))
      return (std::min)(counts(3), aligned_product(*source, depth));
    if (!is_among(source->opcode, "add.s32 add.u32 add.s64 add.u64")) return lane_scope;
    // A quotient of signed numbers adds what it makes of the sign, which is 0.
    if (is_sign_of_index(source->single(2))) return counts(1);
    return (std::max)((std::min)(counts(1), aligned(source->single(2), depth)),
                      (std::min)(counts(2), aligned(source->single(1), depth)));
  }

  [[nodiscard]] bool is_sign_of_index(const term& value) const {
    const instruction* const bits = source_of(value, "shr.u32");
    const instruction* const sign =
        bits != nullptr ? source_of(bits->single(1), "shr.s32") : nullptr;
    return sign != nullptr && is_number(sign->single(2), 31) && is_thread_index(sign->single(1));
  }

  [[nodiscard]] bool reads(const term& value, std::string_view special) const {
    const instruction* const copy = source_of(value, "mov.u32");
    return copy != nullptr && copy->single(1).text == special;
  }

  /// threadIdx.x, or that plus blockIdx.x * blockDim.x.
  [[nodiscard]] bool is_thread_index(const term& value) const {
    const instruction* const sum = source_of(value, "mad.lo.s32");
    if (sum == nullptr) return reads(value, "%tid.x");
    const bool size_is_first = reads(sum->single(1), "%ntid.x");
    const instruction* const copy = source_of(sum->single(size_is_first ? 2 : 1), "mov.u32");
    const instruction* const load = copy != nullptr ? written_->only(copy->single(1)) : nullptr;
    return load != nullptr && block_axis_read_by(*load) == 0 &&
           reads(sum->single(size_is_first ? 1 : 2), "%ntid.x") && reads(sum->single(3), "%tid.x");
  }

  static bool is_copy(const instruction& one) {
    return is_among(one.opcode, "mov.u32 mov.b32 mov.s32 cvt.u64.u32 cvt.s64.s32 cvt.u32.u64");
  }

  /// For a value that is the same in a warp, the logarithm of what it is a multiple of, up to 32.
  /// `none` for any other.
  [[nodiscard]] scope alignment(const term& value, int depth) const {
    if (value.kind == term_kind::number)
      return trailing_zeros(static_cast<std::uint32_t>(value.value));
    if (value.kind == term_kind::special) {
      if (same_in(value.text) == lane_scope) return none;
      return value.text == "%ntid.x" && has_whole_warps_ ? warp_scope : 0;
    }
    const instruction* const source = written_->only(value);
    if (source == nullptr || depth >= deepest) return none;
    if (source->does == effect::constant_read) return 0;
    if (is_copy(*source)) return alignment(source->single(1), depth + 1);
    if (!is_among(
            source->opcode,
            "mul.lo.s32 mul.lo.u32 mul.wide.u32 mul.wide.s32 shl.b32 shl.b64 mad.lo.s32 add.s32"))
      return none;
    const scope first = alignment(source->single(1), depth + 1);
    const scope second = alignment(source->single(2), depth + 1);
    const scope added =
        source->base() == "mad" ? alignment(source->single(3), depth + 1) : warp_scope;
    if (first == none || second == none || added == none) return none;
    if (source->base() == "add") return (std::min)(first, second);
    return (std::min)(added, first + (source->base() == "shl"
                                          ? (std::min)(bits_of(source->single(2)), warp_scope)
                                          : second));
  }

  // NOLINTEND(misc-no-recursion)

  [[nodiscard]] scope aligned(const term& value, int depth) const {
    const scope found = alignment(value, depth);
    return found != none ? found : lane_scope;
  }

  [[nodiscard]] scope aligned_product(const instruction& one, int depth) const {
    const scope first = alignment(one.single(1), depth);
    const scope second = alignment(one.single(2), depth);
    return first != none && second != none ? first + second : lane_scope;
  }

  const definitions* written_;
  bool has_whole_warps_;
};

}  // namespace chunked::detail::ptx
