#pragma once

#include <ptx/ptx_text.hpp>

#include <chunked/detail/ptx/code.hpp>
#include <chunked/detail/ptx/parse/unit_parser.hpp>
#include <chunked/detail/ptx/passes/link_callees.hpp>
#include <chunked/detail/ptx/printer.hpp>
#include <chunked/detail/ptx/program.hpp>
#include <chunked/detail/ptx/rewriter.hpp>

#include <cstddef>
#include <map>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace test {

namespace ptx = chunked::detail::ptx;

/// An instruction with no effect, by which a test finds a block.
inline std::string mark(int number) { return " pmevent " + std::to_string(number) + "; "; }

/// The typed form of a module's kernel `main`, before any pass has changed it.
class parsed_kernel {
 public:
  explicit parsed_kernel(std::string text) : text_(std::move(text)) {
    ptx::unit_parser(whole, text_).parse();
    kernel_ = whole.function_named(0, "main");
    ptx::link_callees(whole, kernel_);
  }

  parsed_kernel(const parsed_kernel&) = delete;
  parsed_kernel& operator=(const parsed_kernel&) = delete;
  ~parsed_kernel() = default;

  ptx::body& code() { return whole.functions[kernel_].code; }

  /// The block that holds mark(number).
  ptx::id block(int number) {
    for (ptx::id at = 0; at < code().blocks.size(); ++at) {
      for (const ptx::instruction& one : code().blocks[at].code) {
        if (one.opcode == "pmevent" && one.single(0).value == number) return at;
      }
    }
    throw std::logic_error("no such mark");
  }

  /// The register that a `mov` sets to this number.
  ptx::id register_set_to(int number) {
    for (const ptx::block& own : code().blocks) {
      for (const ptx::instruction& one : own.code) {
        if (one.base() == "mov" && one.single(1).value == number) return one.reg(0);
      }
    }
    throw std::logic_error("no such register");
  }

  /// The body's text, with registers numbered in the order in which they appear.
  std::string listing() {
    std::string text;
    ptx::printer(whole, {kernel_}).add_blocks(code(), text);
    std::map<std::string, std::size_t> numbers;
    for (std::size_t at = text.find("%r"); at != std::string::npos; at = text.find("%r", at)) {
      at += 2;
      const std::size_t length = text.find_first_not_of("0123456789", at) - at;
      const auto entry = numbers.emplace(text.substr(at, length), numbers.size()).first;
      text.replace(at, length, std::to_string(entry->second));
    }
    return text;
  }

  ptx::program whole;

 private:
  std::string text_;
  ptx::id kernel_{};
};

inline ptx::rewritten_kernel rewritten(std::string_view text, std::string_view ptxas_options = {},
                                       const ptx::rewrite_settings& settings = {}) {
  return ptx::rewriter({text}, "main").rewrite(settings, ptxas_options);
}

inline std::size_t polls_of(const ptx::rewritten_kernel& made) {
  return occurrences(made.text, "\n$poll");
}

}  // namespace test
