#pragma once

#include <chunked/detail/ptx/analyses/flow_graph.hpp>
#include <chunked/detail/ptx/code.hpp>
#include <chunked/detail/ptx/program.hpp>

#include <cstddef>
#include <utility>
#include <vector>

namespace chunked::detail::ptx {

/// The callee of each call in a function, with repeats. Every call must be direct.
inline id_list callees_of(const function& caller) {
  id_list callees;
  for (const block& own : caller.code.blocks) {
    for (const instruction& one : own.code) {
      if (one.does == effect::call) callees.push_back(one.single(1).index);
    }
  }
  return callees;
}

/// The functions that a kernel may call, directly or not.
class call_graph {
 public:
  call_graph(const program& whole, id kernel) : is_recursive_(whole.functions.size(), 0) {
    // A flow graph with a block for each function gives the order and the callers.
    body calls;
    id_list block_of(whole.functions.size(), none);
    id_list function_of{kernel};
    block_of[kernel] = calls.add_block();
    for (id at = 0; at < function_of.size(); ++at) {
      for (const id callee : callees_of(whole.functions[function_of[at]])) {
        if (block_of[callee] == none) {
          block_of[callee] = calls.add_block();
          function_of.push_back(callee);
        }
        calls.blocks[at].next.push_back(block_of[callee]);
      }
    }
    const flow_graph graph(calls);
    id_list is_grouped(function_of.size(), 0);
    for (const id at : graph.order()) {
      order_.push_back(function_of[at]);
      if (is_grouped[at] != 0) continue;
      // In this order, the callers that are in no group yet are those on a cycle with it.
      for (id_list work = graph.predecessors(at); !work.empty();) {
        const id caller = work.back();
        work.pop_back();
        if (std::exchange(is_grouped[caller], 1) != 0) continue;
        is_recursive_[function_of[caller]] = 1;
        for (const id further : graph.predecessors(caller)) work.push_back(further);
      }
      is_grouped[at] = 1;
    }
  }

  /// The kernel comes first, and each function before those that it calls, but for recursion.
  [[nodiscard]] const id_list& order() const { return order_; }
  [[nodiscard]] bool is_recursive(id function) const { return is_recursive_[function] != 0; }

 private:
  id_list order_;
  id_list is_recursive_;
};

}  // namespace chunked::detail::ptx
