#pragma once

#include <chunked/detail/ptx/code.hpp>
#include <chunked/detail/ptx/program.hpp>
#include <chunked/detail/ptx/saving/code_fingerprint.hpp>

#include <charconv>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace chunked::detail::ptx {

/// How a checkpoint names statements, registers and variables. It is part of the file format.
template <class Lazy = void>
class file_names {
 public:
  file_names(const program& whole, id kernel)
      : program_(&whole), kernel_(kernel), code_(whole, kernel), frames_(1) {
    // A call is inlined after the one that it is in.
    for (std::size_t i = 1; i < whole.frames.size(); ++i)
      frames_.push_back(joined({of(whole.frames[i]), "/"}));
  }

  [[nodiscard]] std::uint64_t code_hash() const { return code_.hash(); }

  [[nodiscard]] std::string of(const origin& statement) const {
    return joined({frames_[statement.frame], std::to_string(statement.statement)});
  }

  /// It does not exist if no inlined call has that name.
  [[nodiscard]] origin statement_named(std::string_view name) const {
    const std::size_t start = name.rfind('/') + 1;
    origin found;
    for (id frame = 0; frame < frames_.size(); ++frame) {
      if (frames_[frame] != name.substr(0, start)) continue;
      found.frame = frame;
      std::from_chars(name.data() + start, name.data() + name.size(), found.statement);
    }
    return found;
  }

  /// For an original register, or a factor.
  [[nodiscard]] std::string of(const register_source& reg) const {
    const std::string number = std::to_string(reg.number);
    if (reg.is == register_source::kind::factor)
      return joined({frames_[reg.frame], "factor of ", number});
    return joined({frames_[reg.frame], reg.name, " in ", number});
  }

  [[nodiscard]] std::string of(const framed_variable& one) const {
    return joined({frames_[one.frame], numbered(one.name)});
  }

  [[nodiscard]] std::string of_variable(id named) const {
    const variable& own = program_->variables[named];
    if (own.is_kernel_parameter)
      return joined({"argument ", std::to_string(argument_of(named) + 1)});
    if (own.space == state_space::shared && own.bytes == 0) return "dynamic shared memory";
    for (const framed_variable& one : program_->framed) {
      if (one.variable == named) return of(one);
    }
    return numbered(own.name);
  }

  [[nodiscard]] id argument_of(id named) const {
    const id_list& parameters = program_->functions[kernel_].parameters;
    for (id i = 0; i < parameters.size(); ++i) {
      if (parameters[i] == named) return i;
    }
    return none;
  }

 private:
  [[nodiscard]] std::string numbered(std::string_view name) const {
    const id number = code_.number_of(name);
    return joined({"variable ", number != none ? std::string_view(std::to_string(number)) : name});
  }

  const program* program_;
  id kernel_;
  code_fingerprint<Lazy> code_;
  std::vector<std::string> frames_;
};

}  // namespace chunked::detail::ptx
