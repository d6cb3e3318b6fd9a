#include <interpreter/interpreter_error.hpp>
#include <interpreter/values.hpp>

#include <cinttypes>
#include <cstdio>

namespace test::interpreter {

std::optional<data_type> type_named(std::string_view name) {
  if (name == "pred") return data_type{type_kind::bits, 1};
  if (name == "bf16") return data_type{type_kind::bfloat, 16};
  // In the order of type_kind.
  const std::size_t kind = std::string_view("busf").find(name.substr(0, 1));
  if (name.empty() || kind == std::string_view::npos) return std::nullopt;
  std::uint8_t bits = 8;
  for (const std::string_view width : {"8", "16", "32", "64"}) {
    if (name.substr(1) == width) return data_type{static_cast<type_kind>(kind), bits};
    bits *= 2;
  }
  return std::nullopt;
}

std::optional<state_space> space_named(std::string_view name) {
  if (name == "global") return state_space::global;
  if (name == "const") return state_space::constant;
  if (name == "shared" || name == "shared::cta") return state_space::shared;
  if (name == "local") return state_space::local;
  if (name == "param" || name == "param::entry" || name == "param::func") {
    return state_space::parameter;
  }
  return std::nullopt;
}

std::string to_hex(word value) {
  char text[20];
  std::snprintf(text, sizeof text, "0x%" PRIx64, value);
  return text;
}

void fail(const std::string& message) { throw interpreter_error(message); }

}  // namespace test::interpreter
