#pragma once

#include <chunked/detail/ptx/analyses/call_graph.hpp>
#include <chunked/detail/ptx/code.hpp>
#include <chunked/detail/ptx/obstacle.hpp>
#include <chunked/detail/ptx/parse/body_comparison.hpp>
#include <chunked/detail/ptx/parse/body_parser.hpp>
#include <chunked/detail/ptx/passes/dispatch_indirect_calls.hpp>
#include <chunked/detail/ptx/passes/simplify_graph.hpp>
#include <chunked/detail/ptx/program.hpp>
#include <chunked/error.hpp>

#include <cstddef>
#include <string_view>
#include <utility>

// Parses the bodies of the kernel and of all that it may call, in whichever unit, and no others. It
// runs simplify_graph.hpp and dispatch_indirect_calls.hpp on each.
//
//   before:  each function has its declaration, and the offset of its body in the text
//   after:   each function that the kernel may reach has its blocks, and every call is direct
namespace chunked::detail::ptx {

template <class Lazy = void>
void refuse_device_launch(std::string_view callee) {
  if (!begins_with(callee, "cudaLaunchDevice") && !begins_with(callee, "__cudaCDP2LaunchDevice") &&
      callee != "cudaGraphLaunch") {
    return;
  }
  throw error(
      failure::misuse,
      "the kernel launches other kernels from the device. Those cannot be sliced, and would "
      "follow a slice and not the grid. Launch them from the host, or use <<<>>>.");
}

template <class Lazy = void>
void link_callees(program& whole, id kernel) {
  indirect_call_dispatcher dispatcher(whole);
  id_list reached{kernel};
  id_list is_reached;
  for (std::size_t done = 0; done < reached.size(); ++done) {
    const id next = reached[done];
    const function& own = whole.functions[next];
    refuse_device_launch(own.name);
    if (own.is_kernel && done != 0) allow_only(slicing::not_at_all, "a call of a kernel");
    if (own.has_body && own.code.blocks.empty()) {
      if (has_different_copies(whole, next)) {
        allow_only(slicing::not_at_all,
                   joined({"the function ", own.name,
                           ", which two linked files have compiled differently"}));
      }
      body_parser(whole, next).parse();
      simplify_graph(whole.functions[next].code);
      dispatcher.run(next);
    }
    is_reached.resize(whole.functions.size());
    for (const id callee : callees_of(whole.functions[next])) {
      if (std::exchange(is_reached[callee], 1) == 0) reached.push_back(callee);
    }
  }
  for (const id one : reached) {
    const function& own = whole.functions[one];
    if (!own.has_body && !is_among(own.name,
                                   "vprintf malloc free __assertfail __cuda_syscall_aligned_malloc "
                                   "__nv_aligned_device_malloc_impl")) {
      allow_only(slicing::not_at_all, joined({"a call of ", own.name, ", which has no PTX"}));
    }
  }
}

}  // namespace chunked::detail::ptx
