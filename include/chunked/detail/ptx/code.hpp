#pragma once

#include <chunked/detail/ptx/words.hpp>

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// The typed form of a function's body. Its string_views point into the PTX text or to literals.
namespace chunked::detail::ptx {

/// A place in the vector that holds the registers, blocks, variables, functions or loops.
using id = std::uint32_t;
using id_list = std::vector<id>;
inline constexpr id none = ~id{0};

enum class term_kind : std::uint8_t {
  text,      ///< Punctuation, or a literal that is no plain integer.
  number,    ///< `value`.
  reg,       ///< `index`.
  special,   ///< A special register, named by `text`.
  variable,  ///< The address of variable `index`, plus `value`.
  function,  ///< `index`.
};

struct term {
  term_kind kind{};
  id index{};
  std::int64_t value{};
  std::string_view text{};
  /// In an address within the array of inlined calls' frames: the variable that lies there.
  id framed = none;
};

inline term text_term(std::string_view text) { return {term_kind::text, 0, 0, text}; }
inline term number_term(std::int64_t value) { return {term_kind::number, 0, value}; }
inline term reg_term(id reg) { return {term_kind::reg, reg}; }
inline term variable_term(id variable) { return {term_kind::variable, variable}; }

/// Most operands are one term. An address, a vector or a pair also has its punctuation.
using operand = std::vector<term>;

inline operand address(const term& base, std::int64_t offset) {
  return {text_term("["), base, text_term("+"), number_term(offset), text_term("]")};
}

/// What the passes need to know of an instruction.
enum class effect : std::uint8_t {
  compute,         ///< It touches only registers.
  constant_read,   ///< It reads what does not change while a block lives.
  read,            ///< Of memory, in a way that need not see other threads' writes.
  strong_read,     ///< An atomic operation, or a load that is_strong_load().
  write,           ///< Also a hint. It has no result.
  fence,           ///< Also a sleep. It makes plain reads see other threads' writes.
  barrier,         ///< For all threads of the block.
  warp_operation,  ///< It waits for the lanes of a mask.
  call,            ///< Its operands are the results, the callee, and the arguments.
  unsuspendable,   ///< It leaves state outside registers and memory.
  unknown,
  verbatim,  ///< Finished text, in place of the opcode.
};

/// A statement of the original PTX, which is how a checkpoint says where a thread is.
struct origin {
  id statement = none;  ///< Among its function's instructions. `none` for what a pass has added.
  id frame{};           ///< The inlined call that it is in, or 0 for the kernel itself.

  [[nodiscard]] bool exists() const { return statement != none; }
  [[nodiscard]] bool is(const origin& other) const {
    return statement == other.statement && frame == other.frame;
  }
};

inline bool is_among(const origin& one, const std::vector<origin>& list) {
  bool is_found = false;
  for (const origin& other : list) is_found = is_found || one.is(other);
  return is_found;
}

struct instruction {
  std::string opcode;  ///< With all of its qualifiers.
  std::vector<operand> operands{};
  effect does{};
  bool has_result{};  ///< In its first operand.
  bool guard_is_negated{};
  id guard = none;         ///< PTX's guard predicate, `@p`. It is not the guard of a meeting.
  std::uint32_t cost = 1;  ///< About how long it takes, in simple instructions.
  origin from{};

  /// The opcode without its qualifiers.
  [[nodiscard]] std::string_view base() const {
    return std::string_view(opcode).substr(0, opcode.find('.'));
  }

  /// The last qualifier, without its dot.
  [[nodiscard]] std::string_view type() const {
    return std::string_view(opcode).substr(opcode.rfind('.') + 1);
  }

  /// `qualifier` begins with its dot. ".shared" also matches ".shared::cta".
  [[nodiscard]] bool has(std::string_view qualifier) const {
    for (std::size_t at = opcode.find(qualifier); at != std::string::npos;
         at = opcode.find(qualifier, at + 1)) {
      const std::size_t end = at + qualifier.size();
      if (end == opcode.size() || opcode[end] == '.' || opcode[end] == ':') return true;
    }
    return false;
  }

  /// An operand that is one term, or else an empty text.
  [[nodiscard]] term single(std::size_t place) const {
    return place < operands.size() && operands[place].size() == 1 ? operands[place][0] : term{};
  }

  /// The register that an operand is, or `none`.
  [[nodiscard]] id reg(std::size_t place) const {
    const term only = single(place);
    return only.kind == term_kind::reg ? only.index : none;
  }
};

/// An instruction whose first term is its result.
inline instruction computation(std::string opcode, std::initializer_list<term> terms) {
  instruction made{std::move(opcode), {}, effect::compute, true};
  for (const term& one : terms) made.operands.push_back({one});
  return made;
}

inline instruction verbatim(std::string text) { return {std::move(text), {}, effect::verbatim}; }

inline constexpr const char* no_unrolling = ".pragma \"nounroll\";";

enum class ending : std::uint8_t {
  jump,    ///< To next[0].
  branch,  ///< To next[0] if the condition holds, and else to next[1].
  table,   ///< To next[condition].
  ret,
  exit,
};

/// Why a thread may be suspended at the start of a block.
enum class point_kind : std::uint8_t {
  no_point,
  poll,           ///< The launch's time is up. The thread resumes at the block's successor.
  warp_poll,      ///< The same, but only if all lanes of its warp are there.
  barrier_guard,  ///< A thread that a barrier would wait for is suspended.
  warp_guard,     ///< A lane that a warp operation would wait for is suspended.
  entry,          ///< No thread is suspended there, but those of a checkpoint go on there.
};

struct suspension_point {
  point_kind kind{};
  term mask{};  ///< Of a warp guard.
  /// For a warp poll in a loop that may wait: the register with the clock at the loop's start.
  /// Lanes that have waited for long may be suspended without the others.
  id waiting_since = none;
  bool is_aligned{};  ///< Whether all lanes of a warp come to the same barrier guard.
  /// For a poll in a wait that ptxas would not make yield. After a resume, the lanes that wait may
  /// be the first to run, and would keep out those of their warp that they wait for.
  bool must_yield{};
  origin from{};  ///< The statement that the thread runs next.
  /// For a guard: whether the operation that it guards is still to come in the next block.
  bool precedes_meeting{};

  [[nodiscard]] bool exists() const { return kind != point_kind::no_point; }
  [[nodiscard]] bool is_poll() const {
    return kind == point_kind::poll || kind == point_kind::warp_poll;
  }
};

/// A basic block.
struct block {
  std::vector<instruction> code{};
  ending end = ending::ret;
  id condition = none;
  bool is_negated{};
  id_list next{};
  suspension_point point{};
  /// ptxas may join it to a neighbour, and fuse a product in one with a sum in the other.
  bool must_stay_whole{};
  bool starts_strip{};
  /// The loop that it is in, if ptxas may unroll that with a remainder. The copies of a product
  /// then come together at the loop's end, and none is fused into a sum after it.
  id unrolled_loop = none;
  origin end_from{};
  /// Registers that count as read at its start, since a suspension looks at them.
  id_list observed{};

  [[nodiscard]] bool has_barrier() const {
    bool found = false;
    for (const instruction& one : code) found = found || one.does == effect::barrier;
    return found;
  }

  void jump_to(id target) {
    end = ending::jump;
    condition = none;
    next = {target};
  }

  void branch_on(id predicate, bool negated, id taken, id otherwise) {
    end = ending::branch;
    condition = predicate;
    is_negated = negated;
    next = {taken, otherwise};
  }

  void redirect(id from, id to) {
    for (id& target : next) target = target == from ? to : target;
  }
};

inline void forbid_unrolling(block& header) {
  if (!header.code.empty() && header.code[0].opcode == no_unrolling) return;
  header.code.insert(header.code.begin(), verbatim(no_unrolling));
}

/// The flag that add.cc sets and addc reads is this register of every body.
inline constexpr id carry_flag = 0;

/// What a register is to a checkpoint. A file may hold only what the original kernel has, so a pass
/// that keeps any other value alive across a point needs a kind of its own here.
struct register_source {
  enum class kind : std::uint8_t {
    added,     ///< It is never live at a point, or is hoisted.
    original,  ///< `name`, as the braces numbered `number` declare it.
    factor,    ///< What the product in statement `number` last took besides its constant.
    tag,       ///< It says what the address in register `number` points into.
    counter,   ///< It only decides when a thread polls, and may always be 1.
  };

  kind is{};
  id frame{};
  id number{};
  std::string_view name{};
};

struct body {
  /// Each register's type, as declared: ".b32", or ".v2 .f32".
  std::vector<std::string_view> registers{std::string_view()};
  std::vector<register_source> sources{register_source{}};
  /// The first is the entry, which no edge leads to. Some may be unreachable.
  std::vector<block> blocks{};

  id add_register(std::string_view type, const register_source& source = {}) {
    registers.push_back(type);
    sources.push_back(source);
    return static_cast<id>(registers.size() - 1);
  }

  id add_block() {
    blocks.emplace_back();
    return static_cast<id>(blocks.size() - 1);
  }

  /// Moves a block's code from `index` on, and its ending, to a new block that it then jumps to.
  id split(id head, std::size_t index) {
    const id tail = add_block();
    block& first = blocks[head];
    block& second = blocks[tail];
    for (std::size_t i = index; i < first.code.size(); ++i) {
      second.code.push_back(std::move(first.code[i]));
    }
    while (first.code.size() > index) first.code.pop_back();
    second.end = first.end;
    second.condition = first.condition;
    second.is_negated = first.is_negated;
    second.next = first.next;
    second.must_stay_whole = first.must_stay_whole;
    second.unrolled_loop = first.unrolled_loop;
    second.end_from = std::exchange(first.end_from, {});
    first.jump_to(tail);
    return tail;
  }

  /// Gives a predicated instruction a block of its own, which a branch skips. Returns that block.
  id isolate_predicated(id head, std::size_t index) {
    const id own = split(head, index);
    const id rest = split(own, 1);
    instruction& moved = blocks[own].code[0];
    blocks[head].branch_on(std::exchange(moved.guard, none), moved.guard_is_negated, own, rest);
    blocks[head].end_from = moved.from;
    return own;
  }

  /// Puts a point before an instruction of a block.
  void insert_point(id head, std::size_t index, const suspension_point& point) {
    const id rest = split(head, index);
    const id own = add_block();
    blocks[own].point = point;
    blocks[own].jump_to(rest);
    blocks[head].jump_to(own);
  }

  /// The first original statement that a thread runs from an index in a block on.
  [[nodiscard]] origin origin_at(id at, std::size_t index = 0) const {
    for (std::size_t steps = 0; steps < blocks.size(); ++steps, index = 0) {
      const block& own = blocks[at];
      for (; index < own.code.size(); ++index) {
        if (own.code[index].from.exists()) return own.code[index].from;
      }
      if (own.end_from.exists() || own.end != ending::jump) return own.end_from;
      at = own.next[0];
    }
    return {};
  }
};

/// An instruction that reads from an address what does not change while the block lives.
inline instruction constant_load(std::string opcode, id result, const term& base,
                                 std::size_t offset) {
  return {std::move(opcode),
          {{reg_term(result)}, address(base, static_cast<std::int64_t>(offset))},
          effect::constant_read,
          true};
}

/// Appends the registers that an instruction reads.
inline void add_uses(const instruction& one, id_list& uses) {
  if (one.guard != none) uses.push_back(one.guard);
  for (std::size_t i = one.has_result ? 1 : 0; i < one.operands.size(); ++i) {
    for (const term& part : one.operands[i]) {
      if (part.kind == term_kind::reg) uses.push_back(part.index);
    }
  }
  const std::string_view base = one.base();
  if (base == "addc" || base == "subc" || base == "madc") uses.push_back(carry_flag);
}

/// Appends the registers that it writes.
inline void add_results(const instruction& one, id_list& results) {
  if (!one.has_result) return;
  for (const term& part : one.operands[0]) {
    if (part.kind == term_kind::reg) results.push_back(part.index);
  }
  if (one.has(".cc")) results.push_back(carry_flag);
}

inline std::uint64_t round_up(std::uint64_t size, std::uint64_t unit) {
  return (size + unit - 1) / unit * unit;
}

}  // namespace chunked::detail::ptx
