#pragma once

#include <chunked/detail/ptx/code.hpp>
#include <chunked/detail/ptx/parse/tokenizer.hpp>
#include <chunked/detail/ptx/program.hpp>

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

namespace chunked::detail::ptx {

/// The names in the nested braces of one body. Scopes that have ended are kept, since a label may
/// be used before it is defined.
class scopes {
 public:
  static constexpr std::size_t deepest = 256;

  explicit scopes(body& code) : code_(&code), all_(1) {}

  [[nodiscard]] id current() const { return current_; }
  [[nodiscard]] std::size_t depth() const { return depth_; }

  void open() {
    all_.emplace_back().parent = current_;
    current_ = static_cast<id>(all_.size() - 1);
    ++depth_;
  }

  void close() {
    current_ = all_[current_].parent;
    --depth_;
  }

  void add_register(std::string_view name, std::string_view type) {
    all_[current_].registers[name] = make_register(current_, name, type);
  }

  /// As `name<count>` declares them. Each is made when it is first used.
  void add_registers(std::string_view name, std::string_view type, std::uint64_t count) {
    all_[current_].ranges[name] = static_cast<id>(ranges_.size());
    ranges_.push_back({type, count});
  }

  void add_variable(std::string_view name, id variable) {
    all_[current_].variables[name] = variable;
  }

  /// Returns false if the scope has such a label already.
  bool add_label(std::string_view name, id target) {
    return all_[current_].labels.emplace(name, target).second;
  }

  /// A register or a variable, or else an empty text.
  term find(std::string_view name) {
    for (id at = current_; at != none; at = all_[at].parent) {
      if (const id reg = find_register(at, name); reg != none) return reg_term(reg);
      if (const id found = look_up(all_[at].variables, name); found != none) {
        return variable_term(found);
      }
    }
    return {};
  }

  [[nodiscard]] id find_label(std::string_view name, id from) const {
    for (id at = from; at != none; at = all_[at].parent) {
      if (const id found = look_up(all_[at].labels, name); found != none) return found;
    }
    return none;
  }

 private:
  struct scope {
    id parent = none;
    name_table registers;
    name_table ranges;
    name_table variables;
    name_table labels;
  };

  struct register_range {
    std::string_view type;
    std::uint64_t count;
  };

  id make_register(id at, std::string_view name, std::string_view type) {
    return code_->add_register(type, {register_source::kind::original, 0, at, name});
  }

  id find_register(id at, std::string_view name) {
    scope& in = all_[at];
    if (const id known = look_up(in.registers, name); known != none) return known;
    const std::size_t digits = name.find_last_not_of("0123456789") + 1;
    const id range = look_up(in.ranges, name.substr(0, digits));
    std::uint64_t number = 0;
    if (range == none || !read_integer(name.substr(digits), number) ||
        number >= ranges_[range].count || (name[digits] == '0' && digits + 1 != name.size())) {
      return none;
    }
    return in.registers[name] = make_register(at, name, ranges_[range].type);
  }

  body* code_;
  std::vector<scope> all_;
  std::vector<register_range> ranges_;
  id current_{};
  std::size_t depth_{};
};

}  // namespace chunked::detail::ptx
