#pragma once

#include <chunked/detail/ptx/analyses/loops.hpp>
#include <chunked/detail/ptx/code.hpp>

// Gives the branches and joins that a thread may pass, as it leaves or resumes, blocks of their
// own, so that a station parts no product from its sum.
//
//   before:  a; if (p) goto loop; b; loop: ...
//   after:   a; branch: if (p) goto join; b; join: loop: ...
namespace chunked::detail::ptx {

/// Where lanes come together at a loop's header as they enter it, gives them a block before it.
template <class Lazy = void>
void separate_joins_from_headers(body& code) {
  const loop_nest nest(code, true);
  for (id at = 0; at < nest.all.size(); ++at) {
    const id header = nest.all[at].header;
    id_list sources;
    bool follows_loop = false;
    for (const id from : nest.graph.predecessors(header)) {
      if (nest.contains(at, from) || code.blocks[from].point.is_poll()) continue;
      sources.push_back(from);
      follows_loop = follows_loop || nest.loop_of(from) != nest.all[at].parent;
    }
    if (sources.size() < 2 && !follows_loop) continue;
    const id join = code.add_block();
    code.blocks[join].end = ending::jump;
    code.blocks[join].next = {header};
    for (const id from : sources) {
      for (id& next : code.blocks[from].next) next = next == header ? join : next;
    }
  }
}

/// A station before a block's code would part that from the code before it, which ptxas may join it
/// to and fuse products across. At its branch it parts nothing.
template <class Lazy = void>
void separate_branches_from_code(body& code) {
  const loop_nest nest(code, true);
  id_list is_split(code.blocks.size(), 0);
  for (const id join : nest.graph.order()) {
    if (nest.graph.predecessors(join).size() < 2) continue;
    const id branch = nest.above.parent(join);
    const id in = nest.loop_of(branch);
    // A header is passed only if it is a station anyway.
    if (in != none && nest.all[in].header == branch) continue;
    if (is_split[branch] != 0 || code.blocks[branch].next.size() < 2) continue;
    is_split[branch] = 1;
    code.split(branch, code.blocks[branch].code.size());
  }
}

template <class Lazy = void>
void separate_stations(body& code) {
  separate_joins_from_headers<Lazy>(code);
  separate_branches_from_code<Lazy>(code);
}

}  // namespace chunked::detail::ptx
