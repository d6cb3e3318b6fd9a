// The functions that the driver gives every module.
#include <interpreter/threads.hpp>

#include <cstdio>
#include <cstring>

namespace test::interpreter {
namespace {

constexpr std::size_t heap_bytes = std::size_t{8} << 20;

std::string read_string(thread& self, word address) {
  std::string text;
  for (;; ++address) {
    const auto c = static_cast<char>(*locate(self, state_space::generic, address, 1, false));
    if (c == '\0') return text;
    text += c;
  }
}

template <class Value>
std::string formatted(const std::string& specifier, Value value) {
  const int length = std::snprintf(nullptr, 0, specifier.c_str(), value);
  std::string text(length < 0 ? 0 : static_cast<std::size_t>(length), ' ');
  std::snprintf(text.data(), text.size() + 1, specifier.c_str(), value);
  return text;
}

/// Formats the next argument, which lies at or after `address`, and moves that past it.
std::string format_argument(thread& self, const std::string& specifier, word& address) {
  const char conversion = specifier.back();
  const bool is_real = std::strchr("aAeEfFgG", conversion) != nullptr;
  const bool is_wide = is_real || specifier.find_first_of("lzps") != std::string::npos;
  const std::size_t bytes = is_wide ? 8 : 4;
  address = round_up(address, bytes);
  word value = 0;
  std::memcpy(&value, locate(self, state_space::generic, address, bytes, false), bytes);
  address += bytes;
  if (is_real) return formatted(specifier, to_float<double>(value));
  if (conversion == 's') return formatted(specifier, read_string(self, value).c_str());
  if (conversion == 'p') return to_hex(value);
  return is_wide ? formatted(specifier, value) : formatted(specifier, static_cast<unsigned>(value));
}

/// Returns the number of arguments, as the device's printf does.
word print(thread& self, const std::string& format, word arguments) {
  std::string& printed = self.launch->target.printed;
  word count = 0;
  for (std::size_t at = 0; at < format.size(); ++at) {
    if (format[at] != '%') {
      printed += format[at];
      continue;
    }
    const std::size_t end = format.find_first_not_of("0123456789+-#. hlz", at + 1);
    if (end == std::string::npos || std::strchr("%cdiouxXpsaAeEfFgG", format[end]) == nullptr) {
      fail("unknown printf format " + format);
    }
    if (format[end] == '%') {
      printed += '%';
    } else {
      printed += format_argument(self, format.substr(at, end + 1 - at), arguments);
      ++count;
    }
    at = end;
  }
  return count;
}

}  // namespace

word call_system(thread& self, const std::string& name, const std::vector<word>& arguments) {
  device_memory& memory = self.launch->target.memory;
  if (name == "vprintf" && arguments.size() == 2) {
    return print(self, read_string(self, arguments[0]), arguments[1]);
  }
  if (name == "malloc" && arguments.size() == 1) {
    if (arguments[0] > heap_bytes - memory.bytes_used_for(memory_use::heap)) return 0;
    return address_of(memory.allocate(arguments[0], memory_use::heap));
  }
  if (name == "free" && arguments.size() == 1) {
    if (arguments[0] == 0 || memory.release(arguments[0], memory_use::heap)) return 0;
    fail("free of " + to_hex(arguments[0]) + ", which is not from malloc");
  }
  if (name == "cudaGraphSetConditional" && arguments.size() == 2) {
    // A condition is the address of its value.
    const auto value = static_cast<unsigned>(arguments[1]);
    std::memcpy(locate(self, state_space::global, arguments[0], sizeof value, true), &value,
                sizeof value);
    return 0;
  }
  if (name == "__assertfail" && !arguments.empty()) {
    fail("assertion failed: " + read_string(self, arguments[0]));
  }
  fail("the function " + name + " is not defined");
}

}  // namespace test::interpreter
