#pragma once

#include <chunked/detail/ptx/analyses/definitions.hpp>
#include <chunked/detail/ptx/analyses/flow_graph.hpp>
#include <chunked/detail/ptx/code.hpp>

#include <cstddef>
#include <string_view>
#include <utility>
#include <vector>

namespace chunked::detail::ptx {

/// For each block, whether it is one of `work` or leads to one.
inline id_list blocks_leading_to(const flow_graph& graph, id_list work) {
  id_list leads(graph.size(), 0);
  while (!work.empty()) {
    const id at = work.back();
    work.pop_back();
    if (std::exchange(leads[at], 1) != 0) continue;
    for (const id from : graph.predecessors(at)) work.push_back(from);
  }
  return leads;
}

/// Finds the meetings at which a thread may be missing because it is suspended.
///
/// A meeting is an instruction that waits for all live threads of a block, or of a warp. They may
/// come to different instructions of the same kind, and one that exits instead is waited for too.
/// So the meetings cut the code into regions, such that all threads are always in the same one:
/// code that is connected is one region, and so is all that follows meetings which may pair up. If
/// a thread can be suspended anywhere in a region, every meeting that ends it needs a guard.
class meetings {
 public:
  struct site {
    location place;
    std::string_view kind;  ///< Sites of different kinds never pair up.
    id before{};
    id after{};
  };

  /// @param sites In the order of their blocks in `graph`, and within each.
  /// @param suspensions The places at which a thread can be suspended, in the same order. One at a
  /// site comes before it.
  meetings(const body& code, const flow_graph& graph, std::vector<site> sites,
           const std::vector<location>& suspensions)
      : sites_(std::move(sites)) {
    for (id node = 0; node < code.blocks.size() + sites_.size(); ++node) leader_.push_back(node);
    const id_list matters = find_what_matters(graph, suspensions);
    id_list suspending;
    std::size_t next_site = 0;
    std::size_t next_suspension = 0;
    for (const id at : graph.order()) {
      id node = at;
      const auto note_suspensions = [&](id up_to) {
        for (; next_suspension < suspensions.size() && suspensions[next_suspension].block == at &&
               suspensions[next_suspension].index <= up_to;
             ++next_suspension) {
          suspending.push_back(node);
        }
      };
      for (; next_site < sites_.size() && sites_[next_site].place.block == at; ++next_site) {
        note_suspensions(sites_[next_site].place.index);
        sites_[next_site].before = node;
        sites_[next_site].after = node = static_cast<id>(code.blocks.size() + next_site);
      }
      note_suspensions(none);
      for (const id target : code.blocks[at].next) {
        if (matters[target] != 0) unite(node, target);
      }
    }
    while (unite_what_follows()) {
    }
    suspends_.assign(leader_.size(), 0);
    for (const id node : suspending) suspends_[find(node)] = 1;
    for (site& one : sites_) one.before = find(one.before);
  }

  /// Each one's `before` is the region that it ends.
  [[nodiscard]] const std::vector<site>& sites() const { return sites_; }
  [[nodiscard]] bool needs_guard(const site& one) const { return suspends_[one.before] != 0; }
  /// Regions are numbered below this.
  [[nodiscard]] std::size_t region_limit() const { return leader_.size(); }

 private:
  /// Code that leads only to an exit would join all regions for no reason.
  [[nodiscard]] id_list find_what_matters(const flow_graph& graph,
                                          const std::vector<location>& suspensions) const {
    id_list work;
    for (const site& one : sites_) work.push_back(one.place.block);
    for (const location place : suspensions) work.push_back(place.block);
    return blocks_leading_to(graph, std::move(work));
  }

  id find(id node) {
    while (leader_[node] != node) node = leader_[node] = leader_[leader_[node]];
    return node;
  }

  bool unite(id one, id other) {
    one = find(one);
    other = find(other);
    leader_[other] = one;
    return one != other;
  }

  bool unite_what_follows() {
    bool changed = false;
    std::vector<id_list> kinds_ending(leader_.size());
    for (id index = 0; index < sites_.size(); ++index) {
      const site& own = sites_[index];
      id_list& others = kinds_ending[find(own.before)];
      id partner = none;
      for (const id other : others) partner = sites_[other].kind == own.kind ? other : partner;
      if (partner == none) {
        others.push_back(index);
      } else {
        changed = unite(sites_[partner].after, own.after) || changed;
      }
    }
    return changed;
  }

  std::vector<site> sites_;
  /// A node stands for the start of a block, or for what follows a site.
  id_list leader_;
  id_list suspends_;
};

}  // namespace chunked::detail::ptx
