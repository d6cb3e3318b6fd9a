#pragma once

#include <chunked/detail/ptx/code.hpp>
#include <chunked/detail/ptx/parse/declarations.hpp>
#include <chunked/detail/ptx/parse/tokenizer.hpp>
#include <chunked/detail/ptx/program.hpp>
#include <chunked/error.hpp>

#include <charconv>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

namespace chunked::detail::ptx {

inline constexpr std::size_t largest_unit = std::size_t{512} << 20;

/// Reads all of a unit but its functions' bodies, which it only skims.
template <class Lazy = void>
class unit_parser {
 public:
  unit_parser(program& whole, std::string_view text)
      : program_(&whole), tokens_(checked(text)), index_(static_cast<id>(whole.units.size())) {
    whole.units.push_back({text});
  }

  unit_parser(const unit_parser&) = delete;
  unit_parser& operator=(const unit_parser&) = delete;
  ~unit_parser() = default;

  void parse() {
    read_version();
    tokens_.expect(".target");
    read_target();
    bool has_wide_addresses = false;
    while (!tokens_.is_at(token_kind::end)) {
      if (tokens_.take_if(".address_size")) {
        has_wide_addresses = tokens_.expect_integer() == 64;
      } else {
        read_statement();
      }
    }
    if (!has_wide_addresses) note_unknown(".address_size 32");
    note_unknown(declarations_.unknown_word());
  }

 private:
  static std::string_view checked(std::string_view text) {
    if (text.size() <= largest_unit) return text;
    throw error(failure::misuse, joined({"the PTX has ", std::to_string(text.size() >> 20),
                                         " MiB, over the limit of 512 MiB for one file. Move the "
                                         "kernel to a file of its own."}));
  }

  static unsigned leading_number(std::string_view text) {
    unsigned value = 0;
    std::from_chars(text.data(), text.data() + text.size(), value);
    return value % 10'000;
  }

  unit& own() { return program_->units[index_]; }

  void note_unknown(std::string_view directive) {
    if (own().unknown_directive.empty()) own().unknown_directive = directive;
  }

  void read_version() {
    tokens_.expect(".version");
    const std::size_t dot = tokens_.peek().text.find('.');
    if (dot == std::string_view::npos) tokens_.fail("a version");
    const std::string_view text = tokens_.expect(token_kind::number, "a version");
    own().version = leading_number(text) * 10 + leading_number(text.substr(dot + 1)) % 10;
  }

  void read_target() {
    do {
      const std::string_view word = tokens_.expect(token_kind::name, "a target");
      if (begins_with(word, "sm_")) {
        own().target = word;
        own().architecture = leading_number(word.substr(3));
      } else if (word == "debug") {
        own().is_debug = true;
      } else if (word != "texmode_unified") {
        note_unknown(word);
      }
    } while (tokens_.take_if(","));
    if (own().architecture == 0) tokens_.refuse("its target names no architecture");
  }

  void read_statement() {
    const std::size_t start = tokens_.offset();
    const bool is_extern = tokens_.take_if(".extern");
    const bool is_public = is_extern || tokens_.take_if(".visible") || tokens_.take_if(".weak") ||
                           tokens_.take_if(".common");
    if (is_state_space(tokens_.peek().text)) return read_variables(is_extern, is_public);
    const std::string_view word = tokens_.expect(token_kind::dotted, "a directive");
    if (word == ".entry" || word == ".func") return read_function(word == ".entry", is_public);
    if (word == ".alias") return read_alias();
    if (word == ".file") {
      tokens_.expect_integer();
      while (tokens_.is_at(token_kind::string) || tokens_.take_if(",")) tokens_.take();
    } else if (word == ".section") {
      tokens_.skip_past("}");
    } else if (word == ".pragma") {
      tokens_.skip_past(";");
      own().pragmas.push_back(tokens_.text_since(start));
    } else {
      note_unknown(word);
      while (!tokens_.is_at(token_kind::dotted) && !tokens_.is_at(token_kind::end)) tokens_.take();
    }
  }

  void read_variables(bool is_extern, bool is_public) {
    const std::string_view space = tokens_.peek().text;
    if (is_among(space, ".reg .param .local")) note_unknown(space);
    const variable kind = declarations_.read_kind();
    do {
      variable made = kind;
      made.name = tokens_.expect(token_kind::name, "a name");
      declarations_.read_rest(made);
      made.unit = index_;
      made.is_extern = is_extern;
      made.is_public = is_public;
      for (const function_slot& slot : made.named_values) note_address_taken(slot.function);
      const id added = program_->add(made);
      if (!is_extern || look_up(own().variables, made.name) == none) {
        own().variables[made.name] = added;
      }
      if (is_public && !is_extern) program_->public_variables.emplace(made.name, added);
    } while (tokens_.take_if(","));
    tokens_.expect(";");
  }

  void read_alias() {
    const id alias = look_up(own().functions, tokens_.peek().text);
    if (alias == none) tokens_.fail("a declared function");
    tokens_.take();
    tokens_.expect(",");
    function& declared = program_->functions[alias];
    declared.alias_of = tokens_.expect(token_kind::name, "a name");
    if (declared.is_public) program_->public_functions.emplace(declared.name, alias);
    tokens_.expect(";");
  }

  void read_function(bool is_kernel, bool is_public) {
    function made{};
    made.unit = index_;
    made.is_kernel = is_kernel;
    made.is_public = is_public;
    if (tokens_.take_if(".attribute")) declarations_.skip_parentheses();
    made.results = read_parameters(false);
    made.name = tokens_.expect(token_kind::name, "a name");
    made.parameters = read_parameters(is_kernel);
    while (is_at_function_directive()) made.directives.push_back(read_function_directive());
    made.has_body = tokens_.is_at("{");
    made.body_offset = tokens_.offset();
    const bool has_body = made.has_body;
    declare(std::move(made));
    has_body ? skim_body() : static_cast<void>(tokens_.take_if(";"));
  }

  /// A declaration needs no semicolon, so the next statement may follow it at once.
  [[nodiscard]] bool is_at_function_directive() const {
    const std::string_view word = tokens_.peek().text;
    return tokens_.is_at(token_kind::dotted) && !is_state_space(word) &&
           !is_among(word, ".extern .visible .weak .common .entry .func .alias .file .section");
  }

  std::string_view read_function_directive() {
    const std::size_t start = tokens_.offset();
    if (tokens_.take().text == ".pragma") {
      tokens_.skip_past(";");
    } else {
      while (tokens_.is_at(token_kind::number) || tokens_.is_at(",")) tokens_.take();
    }
    return tokens_.text_since(start);
  }

  id_list read_parameters(bool of_kernel) {
    id_list list;
    if (!tokens_.take_if("(") || tokens_.take_if(")")) return list;
    do {
      variable made = declarations_.read_kind();
      if (made.space != state_space::param && (of_kernel || made.space != state_space::reg)) {
        tokens_.refuse("a parameter is in the wrong state space");
      }
      made.name = tokens_.expect(token_kind::name, "a name");
      declarations_.read_rest(made);
      made.is_kernel_parameter = of_kernel;
      list.push_back(program_->add(made));
    } while (tokens_.take_if(","));
    tokens_.expect(")");
    return list;
  }

  void declare(function&& made) {
    const auto next = static_cast<id>(program_->functions.size());
    const id place = own().functions.emplace(made.name, next).first->second;
    if (made.is_public && made.has_body) program_->public_functions.emplace(made.name, place);
    if (place == next) return program_->functions.push_back(std::move(made));
    function& earlier = program_->functions[place];
    if (earlier.has_body && made.has_body) tokens_.refuse("a function is defined twice");
    made.is_address_taken = earlier.is_address_taken;
    if (made.has_body) earlier = std::move(made);
  }

  void note_address_taken(std::string_view name) {
    const id found = look_up(own().functions, name);
    if (found != none) program_->functions[found].is_address_taken = true;
  }

  /// Finds the body's end, and the functions that it names other than to call them.
  void skim_body() {
    std::size_t depth = 0;
    bool is_in_call = false;
    bool may_be_value = false;
    do {
      const token next = tokens_.take();
      if (next.kind == token_kind::name && next.text[0] != '%') {
        is_in_call = is_in_call || next.text == "call";
        if (may_be_value && !is_in_call) note_address_taken(next.text);
      }
      if (next.kind != token_kind::punctuation) {
        may_be_value = false;
        continue;
      }
      const char mark = next.text[0];
      may_be_value = mark == ',' || mark == '{' || mark == '=' || mark == '(';
      is_in_call = is_in_call && mark != ';';
      if (mark == '{') ++depth;
      if (mark == '}') --depth;
    } while (depth != 0);
  }

  program* program_;
  tokenizer tokens_;
  declaration_parser declarations_{tokens_};
  id index_;
};

}  // namespace chunked::detail::ptx
