#include <interpreter/statement.hpp>
#include <interpreter/threads.hpp>

namespace test::interpreter {
namespace {

word thread_index(step now) {
  const extent& size = now.self.launch->request.block;
  word index = now.self.index;
  for (std::size_t axis = 0; axis < now.op.mode; ++axis) index /= size[axis];
  return index % size[now.op.mode];
}

word block_index(step now) { return now.self.its_block->index[now.op.mode]; }
word grid_size(step now) { return now.self.launch->request.grid[now.op.mode]; }

/// Multiprocessors count at one rate, but not from one start.
word cycles(step now) {
  return static_cast<word>(now.self.launch->target.now_ns * 2) +
         word{now.self.its_block->multiprocessor} * 1'000'003;
}

word global_time(step now) {
  const device& target = now.self.launch->target;
  const word step_ns = target.gpu.timer_step_ns;
  return target.gpu.timer_start_ns + static_cast<word>(target.now_ns) / step_ns * step_ns;
}

struct special_register {
  std::string_view name;
  handler read;
};

// A block is a cluster of its own.
constexpr special_register special_registers[] = {
    {"%tid", [](step s) { s[0] = thread_index(s); }},
    {"%ntid", [](step s) { s[0] = s.self.launch->request.block[s.op.mode]; }},
    {"%ctaid", [](step s) { s[0] = block_index(s); }},
    {"%nctaid", [](step s) { s[0] = grid_size(s); }},
    {"%clusterid", [](step s) { s[0] = block_index(s); }},
    {"%nclusterid", [](step s) { s[0] = grid_size(s); }},
    {"%cluster_ctaid", [](step s) { s[0] = 0; }},
    {"%cluster_ctarank", [](step s) { s[0] = 0; }},
    {"%cluster_nctaid", [](step s) { s[0] = 1; }},
    {"%cluster_nctarank", [](step s) { s[0] = 1; }},
    {"%is_explicit_cluster", [](step s) { s[0] = 0; }},
    {"%laneid", [](step s) { s[0] = s.self.lane; }},
    {"%lanemask_eq", [](step s) { s[0] = lane_bit(s.self.lane); }},
    {"%lanemask_lt", [](step s) { s[0] = low_bits(s.self.lane); }},
    {"%lanemask_le", [](step s) { s[0] = low_bits(s.self.lane + 1); }},
    {"%lanemask_ge", [](step s) { s[0] = ~low_bits(s.self.lane); }},
    {"%lanemask_gt", [](step s) { s[0] = ~low_bits(s.self.lane + 1); }},
    {"%warpid", [](step s) { s[0] = s.self.its_block->first_warp_id + s.self.index / warp_size; }},
    {"%nwarpid", [](step s) { s[0] = 64; }},
    {"%smid", [](step s) { s[0] = s.self.its_block->multiprocessor; }},
    {"%nsmid", [](step s) { s[0] = s.self.launch->target.gpu.multiprocessors; }},
    {"%gridid", [](step s) { s[0] = s.self.launch->target.launches; }},
    {"%clock", [](step s) { s[0] = cycles(s); }},
    {"%clock_hi", [](step s) { s[0] = cycles(s) >> 32; }},
    {"%clock64", [](step s) { s[0] = cycles(s); }},
    {"%globaltimer", [](step s) { s[0] = global_time(s); }},
    {"%globaltimer_lo", [](step s) { s[0] = global_time(s); }},
    {"%globaltimer_hi", [](step s) { s[0] = global_time(s) >> 32; }},
    {"%dynamic_smem_size", [](step s) { s[0] = s.self.launch->request.dynamic_shared_bytes; }},
    {"%total_smem_size", [](step s) { s[0] = s.self.its_block->shared.size(); }},
    {"%envreg1", [](step s) { s[0] = s.self.launch->grid_workspace >> 32; }},
    {"%envreg2", [](step s) { s[0] = s.self.launch->grid_workspace; }},
};

}  // namespace

std::optional<instruction> decode_special_register(std::string_view name,
                                                   std::string_view component) {
  instruction reader;
  if (component == ".y") reader.mode = 1;
  if (component == ".z") reader.mode = 2;
  for (const std::string_view family : {"%envreg", "%pm", "%reserved_smem_", "%current_graph_"}) {
    if (name.substr(0, family.size()) == family) reader.run = [](step now) { now[0] = 0; };
  }
  for (const special_register& each : special_registers) {
    if (each.name == name) reader.run = each.read;
  }
  return reader.run == nullptr ? std::nullopt : std::optional(reader);
}

}  // namespace test::interpreter
