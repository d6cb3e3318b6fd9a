#pragma once

#include <chunked/detail/ptx/analyses/constant_factors.hpp>
#include <chunked/detail/ptx/analyses/definitions.hpp>
#include <chunked/detail/ptx/analyses/fused_products.hpp>
#include <chunked/detail/ptx/analyses/loops.hpp>
#include <chunked/detail/ptx/code.hpp>
#include <chunked/detail/ptx/runtime/protocol.hpp>

#include <cstddef>
#include <vector>

// Writes into the code what kept ptxas from fusing products in the original, where that cause will
// be gone.
//
//   before:  mul.f32 t, a, b; call f; add.f32 x, t, c;
//   after:   mul.rn.f32 t, a, b; call f; add.f32 x, t, c;
namespace chunked::detail::ptx {

/// For a function that was built with -G, -O0 or --fmad=false, under which ptxas fuses nothing. It
/// gives every sum a rounding mode.
template <class Lazy = void>
void forbid_all_fusing(body& code) {
  for (block& own : code.blocks) {
    for (instruction& one : own.code) {
      if (is_fusable_sum(one)) forbid_fusing(one);
    }
  }
}

/// A quotient cannot name a rounding mode, so its bits are passed through an operation that ptxas
/// cannot see through.
template <class Lazy = void>
void round_product(body& code, block& own, std::size_t position) {
  instruction& product = own.code[position];
  if (product.base() == "mul") return forbid_fusing(product);
  const term result = product.single(0);
  const id zero = code.add_register(".b32");
  const auto after = own.code.begin() + static_cast<std::ptrdiff_t>(position + 1);
  own.code.insert(own.code.insert(after, computation("xor.b32", {result, result, reg_term(zero)})),
                  constant_load("ld.param.u32", zero, text_term(slice_parameter_name),
                                offsetof(slice_parameters, zero)));
}

/// ptxas unrolls no loop that has a call, and fuses across one only with a constant factor. This is
/// for code that will be part of the kernel, and whose calls may be inlined.
template <class Lazy = void>
void keep_rounding_at_calls(body& code) {
  const loop_nest nest(code);
  const definitions written(code, nest.graph);
  fused_products products(code);
  id_list headers;
  std::vector<location> unfused;
  for (const id at : nest.graph.order()) {
    const block& own = code.blocks[at];
    id_list calls_before{0};
    for (const instruction& one : own.code) {
      calls_before.push_back(calls_before.back() + (one.does == effect::call ? 1 : 0));
    }
    if (calls_before.back() == 0) continue;
    if (nest.loop_of(at) != none) headers.push_back(nest.all[nest.loop_of(at)].header);
    products.clear();
    products.add(own);
    for (const fused_products::product& one : products.all()) {
      if (calls_before[one.position] != calls_before[one.last_sum] &&
          constant_factors(written).find_in(own.code[one.position]) == 0) {
        unfused.push_back({at, static_cast<id>(one.position)});
      }
    }
  }
  for (std::size_t i = unfused.size(); i-- > 0;) {
    round_product(code, code.blocks[unfused[i].block], unfused[i].index);
  }
  for (const id header : headers) forbid_unrolling(code.blocks[header]);
}

}  // namespace chunked::detail::ptx
