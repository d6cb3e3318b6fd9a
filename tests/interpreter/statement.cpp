#include <interpreter/statement.hpp>

#include <algorithm>

namespace test::interpreter {

bool statement::take(std::string_view modifier) {
  const auto found = std::find(modifiers.begin(), modifiers.end(), modifier);
  if (found == modifiers.end()) return false;
  modifiers.erase(found);
  return true;
}

std::optional<std::uint8_t> statement::take_one_of(
    std::initializer_list<std::string_view> choices) {
  std::uint8_t index = 0;
  for (const std::string_view choice : choices) {
    if (take(choice)) return index;
    ++index;
  }
  return std::nullopt;
}

bool statement::matches(std::string_view pattern) {
  std::size_t dot = pattern.find('.');
  if (pattern.substr(0, dot) != opcode) return false;
  const std::vector<std::string_view> before = modifiers;
  while (dot != std::string_view::npos) {
    pattern.remove_prefix(dot + 1);
    dot = pattern.find('.');
    if (take(pattern.substr(0, dot))) continue;
    modifiers = before;
    return false;
  }
  return true;
}

void statement::add_missing_second_result() {
  if (!operands.empty() && operands[0].slots.size() == 1) operands[0].slots.push_back(sink_slot);
}

bool decode(statement& source, instruction& decoded) {
  if (!source.types.empty()) {
    decoded.type = source.types.front();
    decoded.source_type = source.types.back();
  }
  for (const auto decoder : {decode_selection, decode_memory, decode_conversion, decode_integer,
                             decode_float, decode_barrier, decode_warp, decode_control}) {
    decoded.run = decoder(source, decoded);
    if (decoded.run != nullptr) break;
  }
  std::size_t used = 0;
  for (const operand& each : source.operands) {
    if (used + each.slots.size() > decoded.slots.size()) return false;
    for (const slot one : each.slots) decoded.slots[used++] = one;
  }
  return decoded.run != nullptr && source.modifiers.empty();
}

}  // namespace test::interpreter
