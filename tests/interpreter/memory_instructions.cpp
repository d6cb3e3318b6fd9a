// Loads, stores, atomics, asynchronous copies and conversions of addresses. Memory is sequentially
// consistent, so caches, orderings and fences change nothing.
#include <interpreter/statement.hpp>
#include <interpreter/threads.hpp>

#include <algorithm>
#include <cstring>

namespace test::interpreter {
namespace {

/// Each case has a constant size, which makes it a single move.
void copy_element(void* to, const void* from, unsigned bytes) {
  switch (bytes) {
    case 1:
      std::memcpy(to, from, 1);
      break;
    case 2:
      std::memcpy(to, from, 2);
      break;
    case 4:
      std::memcpy(to, from, 4);
      break;
    default:
      std::memcpy(to, from, 8);
  }
}

word read_memory(const std::byte* from, data_type type) {
  word value = 0;
  copy_element(&value, from, type.bytes());
  return extend(value, type);
}

std::byte* accessed(step now, std::size_t operand, bool writes) {
  const instruction& op = now.op;
  return locate(now.self, op.space, now[operand] + op.offset,
                std::size_t{op.type.bytes()} * op.count, writes);
}

void load(step now) {
  const data_type type = now.op.type;
  const std::byte* from = accessed(now, now.op.count, false);
  for (unsigned i = 0; i < now.op.count; ++i, from += type.bytes())
    now[i] = read_memory(from, type);
}

void store(step now) {
  const unsigned bytes = now.op.type.bytes();
  std::byte* to = accessed(now, 0, true);
  for (unsigned i = 0; i < now.op.count; ++i, to += bytes) copy_element(to, &now[1 + i], bytes);
}

enum class atomic : std::uint8_t { add, min, max, inc, dec, bit_and, bit_or, bit_xor, exch, cas };

word atomic_sum(word a, word b, data_type type) {
  if (!type.is_float()) return a + b;
  return type.bits == 32 ? bits_of(to_float<float>(a) + to_float<float>(b))
                         : bits_of(to_float<double>(a) + to_float<double>(b));
}

word updated(step now, word old) {
  const word b = now.typed(2);
  switch (static_cast<atomic>(now.op.mode)) {
    case atomic::add:
      return atomic_sum(old, b, now.op.type);
    case atomic::min:
      return is_less(b, old, now.op.type) ? b : old;
    case atomic::max:
      return is_less(old, b, now.op.type) ? b : old;
    case atomic::inc:
      return old >= b ? 0 : old + 1;
    case atomic::dec:
      return old == 0 || old > b ? b : old - 1;
    case atomic::bit_and:
      return old & b;
    case atomic::bit_or:
      return old | b;
    case atomic::bit_xor:
      return old ^ b;
    case atomic::exch:
      return b;
    default:
      return old == b ? now[3] : old;
  }
}

void update_atomically(step now) {
  std::byte* const place = accessed(now, 1, true);
  const word old = read_memory(place, now.op.type);
  const word value = updated(now, old);
  copy_element(place, &value, now.op.type.bytes());
  now[0] = old;
}

/// What is added to an address in the instruction's space to make it generic.
word window_of(step now, word address) {
  switch (now.op.space) {
    case state_space::shared:
      return shared_window;
    case state_space::local:
      return local_window;
    case state_space::constant:
      return address_of(now.self.code->owner->constants) - constant_start;
    case state_space::parameter:
      return address < kernel_parameter_start ? local_window : now.self.launch->generic_parameters;
    default:
      return 0;
  }
}

void to_generic(step now) {
  const word address = now.op.space == state_space::global ? now[1] : now.u32(1);
  now[0] = address + window_of(now, address);
}

void is_in_space(step now) {
  const word window = now[1] & ~low_bits(48);
  const device_memory::region* const region = now.self.launch->target.memory.find(now[1]);
  state_space space = state_space::global;
  if (window == shared_window) space = state_space::shared;
  if (window == local_window) space = state_space::local;
  if (window == parameter_window) space = state_space::parameter;
  if (region != nullptr && region->use == memory_use::constants) space = state_space::constant;
  // The windows of parameters and constants lie within the global one.
  const bool is_global = space != state_space::shared && space != state_space::local;
  now[0] = as_word(now.op.space == state_space::global ? is_global : space == now.op.space);
}

/// A copy arrives at once or as late as it may, and is lost if its thread exits before that.
/// `offset` has the destination's in its low half and the source's above. `mode` is 1 with a source
/// size, and 2 with a predicate that says to ignore the source.
void start_copy(step now) {
  thread& self = now.self;
  const std::size_t bytes = now.u32(2);
  std::size_t read = now.op.mode == 1 ? now.u32(3) : bytes;
  if (now.op.mode == 2 && now.condition(3)) read = 0;
  pending_copy copy{nullptr, {}, bytes, self.committed_groups};
  if (bytes > copy.data.size() || read > bytes) fail("cp.async has a wrong size");
  copy.to = locate(self, state_space::shared, now[0] + now.op.offset, bytes, true);
  const word from = now[1] + static_cast<word>(static_cast<std::int64_t>(now.op.offset) >> 32);
  if (read != 0 && from % bytes != 0) fail("misaligned source of cp.async at " + to_hex(from));
  for (std::size_t i = 0; i < read; ++i) {
    copy.data[i] = *locate(self, state_space::global, from + i, 1, false);
  }
  if (self.launch->target.random.below(4) == 0) {
    std::memcpy(copy.to, copy.data.data(), bytes);
  } else {
    self.copies.push_back(copy);
  }
}

void await_copies(thread& self, word groups_left) {
  auto next = self.copies.begin();
  for (; next != self.copies.end() && next->group + groups_left < self.committed_groups; ++next) {
    std::memcpy(next->to, next->data.data(), next->bytes);
  }
  self.copies.erase(self.copies.begin(), next);
}

void await_all_copies(step now) {
  ++now.self.committed_groups;
  await_copies(now.self, 0);
}

void take_space(statement& source, instruction& decoded) {
  for (const std::string_view modifier : source.modifiers) {
    const auto space = space_named(modifier);
    if (!space) continue;
    decoded.space = *space;
    source.take(modifier);
    return;
  }
}

void take_qualifiers(statement& source, instruction& decoded) {
  decoded.may_wait =
      source.take_one_of({"volatile", "relaxed", "acquire", "acq_rel", "cv", "cg"}).has_value();
  while (source.take_one_of({"weak", "release", "mmio", "cta", "cluster", "gpu", "sys", "nc", "ca",
                             "cs", "lu", "wb", "wt", "cg", "cv"})) {
  }
  const auto is_cache_hint = [](std::string_view modifier) {
    return modifier.substr(0, 4) == "L1::" || modifier.substr(0, 4) == "L2::";
  };
  auto& modifiers = source.modifiers;
  modifiers.erase(std::remove_if(modifiers.begin(), modifiers.end(), is_cache_hint),
                  modifiers.end());
}

/// False if the operands do not have the shape of an access.
bool decode_access(statement& source, instruction& decoded, std::size_t address) {
  if (source.operands.size() < 2) return false;
  take_space(source, decoded);
  take_qualifiers(source, decoded);
  // A variable's name stands for its generic address.
  if (decoded.space == state_space::generic) decoded.space = source.operands[address].space;
  decoded.offset = source.operands[address].offset;
  const auto vector = source.take_one_of({"v2", "v4", "v8"});
  decoded.count = static_cast<std::uint8_t>(vector ? 2 << *vector : 1);
  return source.operands[1 - address].slots.size() == decoded.count;
}

handler decode_atomic(statement& source, instruction& decoded) {
  if (source.opcode == "red") source.operands.insert(source.operands.begin(), {{sink_slot}});
  const auto operation =
      source.take_one_of({"add", "min", "max", "inc", "dec", "and", "or", "xor", "exch", "cas"});
  if (!operation || !decode_access(source, decoded, 1) || decoded.count != 1) return nullptr;
  if (decoded.type.is_float() && decoded.type.bits < 32) return nullptr;
  decoded.mode = *operation;
  decoded.may_wait = true;
  return update_atomically;
}

handler decode_copy(statement& source, instruction& decoded) {
  if (source.take("commit_group")) return [](step now) { ++now.self.committed_groups; };
  if (source.take("wait_group")) return [](step now) { await_copies(now.self, now[0]); };
  if (source.take("wait_all")) return await_all_copies;
  if (source.operands.size() < 3) return nullptr;
  const std::size_t policies = source.take("L2::cache_hint") ? 1 : 0;
  source.take("global");
  take_space(source, decoded);
  take_qualifiers(source, decoded);
  decoded.may_wait = false;
  decoded.mode = source.operands.size() > 3 + policies ? 1 : 0;
  if (decoded.mode != 0 && source.operands[3].is_predicate) decoded.mode = 2;
  decoded.offset = source.operands[1].offset << 32 | (source.operands[0].offset & low_bits(32));
  return start_copy;
}

}  // namespace

handler decode_memory(statement& source, instruction& decoded) {
  const std::string_view opcode = source.opcode;
  if (opcode == "ld" || opcode == "ldu") return decode_access(source, decoded, 1) ? load : nullptr;
  if (opcode == "st") return decode_access(source, decoded, 0) ? store : nullptr;
  if (opcode == "atom" || opcode == "red") return decode_atomic(source, decoded);
  if (source.matches("cp.async")) return decode_copy(source, decoded);
  if (opcode == "membar" || opcode == "fence" || opcode == "prefetch" || opcode == "prefetchu" ||
      opcode == "createpolicy") {
    source.modifiers.clear();
    return [](step) {};
  }
  if (opcode != "cvta" && opcode != "isspacep") return nullptr;
  take_space(source, decoded);
  if (opcode == "isspacep") return is_in_space;
  if (!source.take("to")) return to_generic;
  return [](step now) { now[0] = now[1] - window_of(now, now.u32(1)); };
}

}  // namespace test::interpreter
