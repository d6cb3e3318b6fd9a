// Branches, calls, and the ways to end.
#include <interpreter/statement.hpp>
#include <interpreter/threads.hpp>

#include <algorithm>
#include <cstring>

namespace test::interpreter {
namespace {

constexpr std::size_t deepest_calls = 1024;
constexpr std::size_t most_local_bytes = std::size_t{512} << 10;
constexpr word frame_alignment = 64;

void grow_local(thread& self, std::size_t end) {
  if (end > most_local_bytes) fail("the stack overflows");
  const std::size_t before = self.local.size();
  self.local.resize(end);
  if (end > before) self.launch->target.random.fill(&self.local[before], end - before);
}

void exit_thread(step now) {
  thread& self = now.self;
  block& owner = *self.its_block;
  warp& left = *self.its_warp;
  make_blocked(self);
  left.alive &= ~lane_bit(self.lane);
  if (left.alive == 0 && --owner.live_warps == 0) self.launch->finished.push_back(&owner);
  recheck_warp_operations(left);
  recheck_barriers(owner, left);
}

void* place_of(thread& self, word* registers, const passed_value& value) {
  if (!value.in_memory) return &registers[value.place];
  return locate_parameter(self, registers[value.place], value.bytes);
}

void pass(thread& self, const std::vector<passed_value>& from, word* from_registers,
          const std::vector<passed_value>& to, word* to_registers) {
  for (std::size_t i = 0; i < to.size(); ++i) {
    std::memcpy(place_of(self, to_registers, to[i]), place_of(self, from_registers, from[i]),
                std::min(from[i].bytes, to[i].bytes));
  }
}

bool agree(const std::vector<passed_value>& given, const std::vector<passed_value>& declared) {
  return std::equal(given.begin(), given.end(), declared.begin(), declared.end(),
                    [](const passed_value& a, const passed_value& b) {
                      return !a.in_memory || !b.in_memory || a.bytes == b.bytes;
                    });
}

void call_undefined(thread& self, const function& callee, const call_site& site) {
  std::vector<word> arguments;
  for (const passed_value& each : site.arguments) {
    std::memcpy(&arguments.emplace_back(), place_of(self, self.registers, each),
                std::min(each.bytes, sizeof(word)));
  }
  const word result = call_system(self, callee.name, arguments);
  for (const passed_value& each : site.results) {
    std::memcpy(place_of(self, self.registers, each), &result, std::min(each.bytes, sizeof result));
  }
}

void allocate_on_stack(step now) {
  const word start = round_up(now.self.local.size(), frame_alignment);
  grow_local(now.self, start + now.u32(1));
  now[0] = local_start + start;
}

/// The time is shared among the runnable threads, since they sleep side by side.
void sleep_briefly(step now) {
  running_launch& launch = *now.self.launch;
  launch.target.now_ns +=
      std::min(now.u32(0), 1'000'000U) / static_cast<double>(launch.runnable.size());
}

}  // namespace

void enter_function(thread& self, const function& entered) {
  const std::size_t first_register = self.register_stack.size();
  self.register_stack.resize(first_register + entered.slot_count);
  self.registers = &self.register_stack[first_register];
  self.launch->target.random.fill(self.registers, entered.slot_count * sizeof(word));
  // The local variables come last, so that an access past their end is seen.
  const word parameters = round_up(self.local.size(), frame_alignment);
  const word locals = round_up(parameters + entered.parameter_bytes, frame_alignment);
  grow_local(self, locals + entered.local_bytes);
  for (const preset& each : entered.presets) {
    word value = each.value;
    if (each.from == origin::frame_parameters) value += local_start + parameters;
    if (each.from == origin::frame_locals) value += local_start + locals;
    if (each.from == origin::shared_variable) {
      value += self.launch->request.kernel->shared_addresses[each.variable];
    }
    self.registers[each.target] = value;
  }
  self.code = &entered;
  self.next = entered.code.data();
}

void branch(step now) {
  const function& code = *now.self.code;
  now.self.next = &code.code[code.targets[now.op.offset]];
}

void branch_indexed(step now) {
  if (now.u32(0) >= now[1]) fail("brx.idx has no target " + std::to_string(now.u32(0)));
  const function& code = *now.self.code;
  now.self.next = &code.code[code.targets[now.op.offset + now.u32(0)]];
}

void call(step now) {
  thread& self = now.self;
  const call_site& site = self.code->calls[now.op.offset];
  const function* const callee = self.code->owner->function_at(now[0]);
  if (callee == nullptr || callee->is_kernel) {
    fail("the module has no function at address " + to_hex(now[0]));
  }
  if (callee->code.empty()) return call_undefined(self, *callee, site);
  if (!agree(site.arguments, callee->signature.arguments) ||
      !agree(site.results, callee->signature.results)) {
    fail("a call does not match the parameters of " + callee->name);
  }
  if (self.frames.size() == deepest_calls) fail("the stack overflows");
  const auto first_register = static_cast<std::size_t>(self.registers - self.register_stack.data());
  self.frames.push_back({self.code, &now.op, first_register, self.local.size()});
  enter_function(self, *callee);
  pass(self, site.arguments, &self.register_stack[first_register], callee->signature.arguments,
       self.registers);
}

void return_to_caller(step now) {
  thread& self = now.self;
  if (self.frames.empty()) return exit_thread(now);
  const frame outer = self.frames.back();
  word* const registers = &self.register_stack[outer.first_register];
  pass(self, self.code->signature.results, self.registers,
       outer.caller->calls[outer.call->offset].results, registers);
  self.frames.pop_back();
  self.register_stack.resize(outer.first_register + outer.caller->slot_count);
  self.local.resize(outer.local_end);
  self.registers = registers;
  self.code = outer.caller;
  self.next = outer.call + 1;
}

void refuse_unknown(step now) {
  fail("unknown instruction " + now.self.code->unknown_instructions[now.op.offset]);
}

handler decode_control(statement& source, instruction& decoded) {
  if (source.matches("ret.uni") || source.matches("ret")) return return_to_caller;
  if (source.matches("exit")) return exit_thread;
  if (source.matches("trap") || source.matches("brkpt")) return [](step) { fail("trap"); };
  if (source.matches("alloca")) return allocate_on_stack;
  if (source.matches("stacksave")) return [](step now) { now[0] = now.self.local.size(); };
  if (source.matches("stackrestore")) return [](step now) { grow_local(now.self, now.u32(0)); };
  if (!source.matches("nanosleep")) return nullptr;
  decoded.may_wait = true;
  return sleep_briefly;
}

}  // namespace test::interpreter
