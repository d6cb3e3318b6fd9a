#pragma once

#include <interpreter/device_memory.hpp>
#include <interpreter/values.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

// A module of PTX, decoded so that running it needs no names.
namespace test::interpreter {

/// The number of a register in a function's frame. Constants and the addresses of variables have
/// slots too, so that every operand is read in the same way.
using slot = std::uint32_t;

constexpr slot true_slot = 0;
constexpr slot sink_slot = 1;  ///< Takes the results that nothing reads.

// Where each space's addresses start. None starts at zero, so that a null address faults.
constexpr word shared_start = 0x400;
constexpr word constant_start = 0x100;
constexpr word local_start = 0x10'0000;
constexpr word kernel_parameter_start = 0x4000'0000;

// A generic address is a space's own address plus its window.
constexpr word shared_window = word{1} << 48;
constexpr word local_window = word{2} << 48;
constexpr word parameter_window = word{3} << 48;

enum class rounding : std::uint8_t { nearest, zero, down, up };

struct step;
using handler = void (*)(step);

struct instruction {
  handler run{};
  slot guard = true_slot;
  bool guard_is_negated{};
  bool operand_is_negated{};  ///< The one predicate that may have a `!`.
  bool flushes{};             ///< .ftz
  bool saturates{};           ///< .sat
  bool may_wait{};            ///< A loop with it may be waiting for another thread.
  rounding round{};
  state_space space{};
  data_type type;
  data_type source_type;  ///< The last type named.
  // What these mean is up to the handler.
  std::uint8_t mode{};
  std::uint8_t variant{};
  std::uint8_t count{};
  std::array<slot, 10> slots{};  ///< The operands in order, with vectors spread out.
  word offset{};                 ///< Of an address, or an index into a table of the function.
  unsigned line{};
};

/// What a slot's first value is counted from.
enum class origin : std::uint8_t { zero, frame_locals, frame_parameters, shared_variable };

/// A slot that is set when its function is entered.
struct preset {
  slot target{};
  origin from{};
  std::size_t variable{};  ///< For a shared one, its index.
  word value{};
};

/// A parameter, an argument or a result.
struct passed_value {
  slot place{};
  bool in_memory{};  ///< If so, the slot holds its address in the parameter space.
  std::size_t bytes{};
};

struct call_site {
  std::vector<passed_value> results;
  std::vector<passed_value> arguments;
};

struct kernel_parameter {
  std::size_t offset{};
  std::size_t bytes{};
};

struct program;

struct function {
  program* owner{};
  std::string name;
  word address{};
  bool is_kernel{};
  bool address_is_taken{};
  bool calls_indirectly{};

  std::vector<instruction> code;  ///< Empty if the function is only declared.
  std::vector<preset> presets;
  std::vector<std::size_t> targets;  ///< Of branches, as indices into the code.
  std::vector<call_site> calls;
  std::vector<std::string> unknown_instructions;
  std::vector<const function*> callees;
  call_site signature;
  slot slot_count = 2;
  std::size_t local_bytes{};
  std::size_t parameter_bytes{};  ///< In its frame: its own, and the arguments of its calls.

  // Only for a kernel.
  std::vector<kernel_parameter> kernel_parameters;
  unsigned max_threads = 1024;
  unsigned required_threads{};
  std::array<unsigned, 3> cluster{};
  std::vector<word> shared_addresses;  ///< Of each shared variable of the module that it can reach.
  std::size_t static_shared_bytes{};
  std::size_t stack_bytes{};  ///< The local variables of its deepest chain of calls.
};

struct shared_variable {
  std::size_t bytes{};
  std::size_t alignment{};
  bool is_dynamic{};
};

/// A variable in global or constant memory.
struct module_variable {
  std::string name;
  std::byte* data{};
  std::size_t bytes{};
};

struct program {
  static constexpr std::size_t constant_capacity = 65536;

  /// Parses a module and gives it its variables. Throws interpreter_error if it is malformed.
  /// @param number Decides the addresses of its functions.
  program(std::string_view text, device_memory& device, unsigned number);
  program(const program&) = delete;
  program& operator=(const program&) = delete;
  ~program();

  /// Null if no function has that address.
  [[nodiscard]] const function* function_at(word address) const;

  device_memory& memory;
  int architecture{};
  std::vector<std::unique_ptr<function>> functions;
  std::vector<module_variable> variables;
  std::vector<shared_variable> shared_variables;
  std::byte* constants{};
  std::size_t constant_bytes{};

 private:
  void release_variables() noexcept;
};

}  // namespace test::interpreter
