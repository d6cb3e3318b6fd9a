#pragma once

#include <chunked/detail/ptx/analyses/definitions.hpp>
#include <chunked/detail/ptx/analyses/loops.hpp>
#include <chunked/detail/ptx/code.hpp>

namespace chunked::detail::ptx {

/// Where one loop writes its registers.
class loop_writes {
 public:
  loop_writes(const loop_nest& nest, const definitions& written, id loop)
      : nest_(&nest), written_(&written), loop_(loop) {}

  [[nodiscard]] bool has_any(id reg) const {
    bool is_written = false;
    for (const location place : written_->of(reg))
      is_written = is_written || nest_->contains(loop_, place.block);
    return is_written;
  }

  /// Whether each iteration that is followed by another runs a block exactly once.
  [[nodiscard]] bool runs_once(id at) const {
    return nest_->loop_of(at) == loop_ && nest_->repeats_through(nest_->all[loop_], at);
  }

  /// The loop's only write of a register, if it is made exactly once in that way.
  [[nodiscard]] location only(id reg) const {
    location found;
    if (reg == none) return found;
    for (const location place : written_->of(reg)) {
      if (!nest_->contains(loop_, place.block)) continue;
      const instruction& one = written_->at(place);
      if (found.block != none || one.guard != none || one.reg(0) != reg || !runs_once(place.block))
        return {};
      found = place;
    }
    return found;
  }

  [[nodiscard]] bool precedes(location first, location second) const {
    return first.block == second.block ? first.index < second.index
                                       : nest_->above.dominates(first.block, second.block);
  }

 private:
  const loop_nest* nest_;
  const definitions* written_;
  id loop_;
};

}  // namespace chunked::detail::ptx
