#pragma once

#include "forms.hpp"
#include "random_numbers.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace test::generator {

/// An estimate for one thread, of which one part grows with n.
struct cost {
  std::uint64_t fixed{};
  std::uint64_t per_n{};
};

/// What holds at one place in a kernel.
struct scope {
  team together = team::block;
  std::string key = "block";
  std::string lanes;  ///< Exactly the team's lanes in this warp.
  std::string mask;   ///< Those, and perhaps lanes that have exited or never existed.
  unsigned tile = 1;
  std::vector<std::string> exits;  ///< Jumps that leave no other team waiting.
  bool may_end = false;            ///< Ending the thread is such a jump.
  bool scaled = false;             ///< It is within a loop of n iterations.
  unsigned repeats = 1;            ///< By the other loops around it.
  unsigned depth = 0;
};

// NOLINTBEGIN(misc-no-recursion): statements nest

/// Writes the functions of one kernel, by filling in random forms, and estimates what they cost.
class kernel_writer {
 public:
  kernel_writer(random_numbers& random, unsigned threads) : random_(random), threads_(threads) {
    for (unsigned count = random_.between(3, 6); count > 0; --count) {
      topics_.push_back(
          static_cast<topic>(random_.between(0, static_cast<unsigned>(topic::locks))));
    }
    if (random_.one_in(3)) topics_.push_back(topic::warp_operations);
  }

  /// The kernel's statements. They are for the whole block at first, and at last for single
  /// threads.
  std::string kernel_body() {
    scope at = whole_block(threads_);
    std::string text;
    if (random_.one_in(2)) text += statement(at) + '\n';
    if (threads_ > 1 && random_.one_in(4)) {
      // Nothing stands between the branch and the return, or the compiler might let these threads
      // wait for the others at a common end.
      const unsigned staying = random_.between(threads_ / 2, threads_ - 1);
      if (random_.one_in(2)) text += loop(alone(at), true) + '\n';
      text += std::string(store_result) + "\nif (t >= " + std::to_string(staying) + ") return;\n";
      at = whole_block(staying);
    }
    if (random_.one_in(3)) allow_ending(at);
    text += (random_.one_in(5) ? loop(alone(at), true) : loop(at, true)) + '\n';
    if (random_.one_in(2)) text += statement(at) + '\n';
    if ((helpers_ + text).find("cells[") != std::string::npos) {
      text += fill(read_shared_cell, at) + '\n';
    }
    if (random_.one_in(3)) {
      scope last = alone(at);
      allow_ending(last);
      text += fill("$exit\n", last);
      text += loop(last, random_.one_in(2)) + '\n';
    }
    return text + std::string(store_result) + '\n';
  }

  [[nodiscard]] const std::string& helpers() const { return helpers_; }
  /// Instructions in the text, however often they run.
  [[nodiscard]] cost size() const { return size_; }
  [[nodiscard]] cost instructions() const { return instructions_; }
  [[nodiscard]] cost cycles() const { return cycles_; }

 private:
  static constexpr unsigned deepest = 4;
  static constexpr std::string_view full_mask = "0xffffffffu";

  static std::string literal(unsigned value) { return std::to_string(value) + 'u'; }

  /// The first `threads` threads of the block.
  scope whole_block(unsigned threads) {
    const unsigned rest = threads % 32;
    scope at;
    at.lanes = rest == 0 ? std::string(full_mask)
                         : "(t < " + literal(threads - rest) +
                               " ? 0xffffffffu : " + literal((1U << rest) - 1) + ')';
    at.mask = random_.one_in(2) ? std::string(full_mask) : at.lanes;
    at.tile = rest == 0 ? 32 : rest & (0U - rest);
    return at;
  }

  static void allow_ending(scope& at) {
    at.exits.push_back("{ " + std::string(store_result) + " return; }");
    at.may_end = true;
  }

  static scope narrowed(scope at, team together, const std::string& key) {
    if (at.together != team::thread) {
      at.exits.clear();
      at.may_end = false;
    }
    at.together = together;
    at.key = key;
    return at;
  }

  static scope alone(const scope& at) { return narrowed(at, team::thread, "s.a"); }

  /// The lanes that `lanes` names, which is the same for all of them.
  static scope some_lanes(const scope& at, const std::string& lanes, unsigned tile) {
    scope part = narrowed(at, team::warp, '(' + at.key + " + (t >> 5) + " + lanes + " % 251)");
    part.lanes = part.mask = lanes;
    part.tile = std::min(at.tile, tile);
    return part;
  }

  [[nodiscard]] bool has(topic about) const {
    return std::find(topics_.begin(), topics_.end(), about) != topics_.end();
  }

  void charge(const scope& at, unsigned instructions, unsigned wait) {
    constexpr std::uint64_t cycles_per_instruction = 4;
    (at.scaled ? size_.per_n : size_.fixed) += instructions;
    (at.scaled ? instructions_.per_n : instructions_.fixed) +=
        std::uint64_t{instructions} * at.repeats;
    (at.scaled ? cycles_.per_n : cycles_.fixed) +=
        (instructions * cycles_per_instruction + wait) * at.repeats;
  }

  /// Replaces the placeholders from left to right. Each operator counts as an instruction.
  std::string fill(std::string_view text, const scope& at, unsigned id = 0) {
    constexpr std::string_view operators = "+-*/%^&|<>?[(";
    std::string filled;
    for (std::size_t i = 0; i < text.size(); ++i) {
      if (text[i] == '@') {
        filled += std::to_string(id);
      } else if (text[i] == '$') {
        const std::string_view name =
            text.substr(i + 1, text.find_first_not_of("abcdefghijklmnopqrstuvwxyz", i + 1) - i - 1);
        filled += placeholder(name, at, id);
        i += name.size();
      } else {
        if (operators.find(text[i]) != std::string_view::npos) charge(at, 1, 0);
        filled += text[i];
      }
    }
    return filled;
  }

  std::string placeholder(std::string_view name, const scope& at, unsigned id) {
    if (name == "body") return body(at);
    if (name == "alone") return body(alone(at));
    if (name == "plain") return plain_statement(at);
    if (name == "exit") return jump(at);
    if (name == "int") return fill(random_.pick_from(integers), at);
    if (name == "cond" || (name == "same" && at.together == team::thread)) {
      return fill(random_.pick_from(conditions), at);
    }
    if (name == "same") return fill("$key * $odd + $odd < 0xa0000000u", at);
    if (name == "lane") {
      if (at.tile > 1) return fill("(lane ^ $step)", at);
      // The team's next lane upwards, or else its first.
      const std::string above = '(' + at.lanes + " & 0xfffffffeu << lane)";
      return fill("(__ffs(" + above + " ? " + above + " : " + at.lanes + ") - 1)", at);
    }
    if (name == "other") return fill("(t + $odd % threads) % threads", at);
    return constant(name, at, id);
  }

  std::string constant(std::string_view name, const scope& at, unsigned id) {
    if (name == "key") return at.key;
    if (name == "mask") return at.mask;
    if (name == "tile") return std::to_string(at.tile);
    if (name == "step") return std::to_string(at.tile > 1 ? random_.between(1, at.tile - 1) : 0);
    if (name == "odd") return literal(random_.word() | 1U);
    if (name == "words") return id % 2 == 0 ? "static_words" : "dynamic_words";
    if (name == "unroll") {
      return random_.pick({"", "", "#pragma unroll", "#pragma unroll 2", "#pragma unroll 4",
                           "#pragma unroll 1", "#pragma unroll 1", "#pragma unroll 1"});
    }
    return "0." + std::to_string(random_.between(30001, 48999)) + (name == "cf" ? "f" : "");
  }

  std::string body(scope at) {
    ++at.depth;
    std::string text = statement(at);
    for (unsigned more = random_.between(0, at.depth == 1 ? 3 : 1); more > 0; --more) {
      text += '\n' + statement(at);
    }
    return text;
  }

  std::string statement(const scope& at) {
    if (at.depth < deepest) {
      const unsigned kind = random_.between(0, 11 + 4 * at.depth);
      if (kind < 2) return loop(at, !at.scaled && random_.one_in(2));
      if (kind == 2) return loop(alone(at), !at.scaled && random_.one_in(2));
      if (kind == 3) return call(at);
      if (kind < 6 && at.together != team::thread && has(topic::warp_operations)) {
        return part_of_warp(at);
      }
    }
    // Arithmetic fills in where the kernel's topics have nothing for this team.
    for (int tries = 0; tries < 20; ++tries) {
      const form& chosen = random_.pick_from(statements);
      const bool wanted = has(chosen.about) || (chosen.about == topic::branches && tries % 2 == 0);
      if (wanted && chosen.needs <= at.together && (at.depth < deepest || !nests(chosen))) {
        return use(chosen, at);
      }
    }
    return plain_statement(at);
  }

  static bool nests(const form& chosen) {
    return chosen.text.find("$body") != std::string_view::npos ||
           chosen.text.find("$alone") != std::string_view::npos;
  }

  std::string plain_statement(const scope& at) {
    for (;;) {
      const form& chosen = random_.pick_from(statements);
      if (chosen.about <= topic::doubles && !nests(chosen)) return use(chosen, at);
    }
  }

  std::string use(const form& chosen, const scope& at) {
    // Waiting threads spin.
    charge(at, chosen.about == topic::locks ? 30 : 0, chosen.wait);
    return "{\n" + fill(chosen.text, at, ++ids_) + "\n}";
  }

  /// A loop of n iterations is left with a chance of 1 in 2n each time, so that it stays long.
  std::string jump(const scope& at) {
    if (at.exits.empty()) return {};
    const std::string& target = random_.pick_from(at.exits);
    const bool rare = at.scaled && target != "continue;";
    return fill(rare ? "if (($key * $odd + $odd >> 7) % (2u * n) == 0) "
                     : "if ($key * $odd + $odd < 0x40000000u) ",
                at) +
           target;
  }

  /// Returns the count of iterations, and multiplies what `inner` costs by it.
  std::string trip_count(const scope& at, bool scaled, scope& inner) {
    if (scaled) {
      inner.scaled = true;
      return fill(random_.pick({"n", "n", "n + ($key >> 2 & 1)", "n >> ($key % 3 == 1)"}), at);
    }
    if (random_.one_in(3)) {
      const unsigned count = random_.pick({2U, 2U, 3U, 4U, 5U, 9U, 33U});
      inner.repeats *= count;
      return std::to_string(count);
    }
    inner.repeats *= 3;
    return fill(random_.pick({"in[2]", "in[$key & 7]", "$key >> 1 & 3", "1 + n % 3"}), at);
  }

  std::string loop(const scope& at, bool scaled) {
    const loop_form* chosen = &random_.pick_from(loops);
    // A vote of the warp would end the loop for only some of the block.
    const bool for_team = at.together == team::warp && random_.one_in(3);
    while ((for_team || chosen->needs != team::thread) && chosen->needs != at.together) {
      chosen = &random_.pick_from(loops);
    }
    const unsigned id = ++ids_;
    const std::string number = std::to_string(id);
    scope inner = at;
    std::string text = "{\nconst int e" + number + " = " + trip_count(at, scaled, inner) + ";\n";
    text += fill(chosen->head, inner, id);
    text += fill("\nconst unsigned k@ = $key + (unsigned)i@;\ns.a = s.a * $odd + k@;\n", inner, id);
    charge(inner, 2, 15);
    inner.key = 'k' + number;
    // An outer loop's break might end only a part of such a form.
    if (!chosen->takes_break) inner.exits.clear();
    if (chosen->takes_break) inner.exits.insert(inner.exits.end(), {"break;", "continue;"});
    inner.exits.push_back("goto after" + number + ';');
    if (random_.one_in(4)) text += jump(inner) + '\n';
    text += body(inner) + '\n';
    return text + fill(chosen->tail, inner, id) + "\n}\nafter" + number + ":;";
  }

  /// Statements for teams that are a warp or less.
  std::string part_of_warp(const scope& at) {
    const unsigned id = ++ids_;
    const std::string lanes = 'm' + std::to_string(id);
    const auto around = [&](const std::string& head, const scope& part) {
      const std::string text = "{\n" + fill(head, at, id) + " {\n";
      return text + (random_.one_in(2) ? loop_below(part) : body(part)) + "\n}\n}";
    };
    switch (random_.between(0, 5)) {
      case 0:
        return around("", narrowed(at, team::warp, '(' + at.key + " + (t >> 5))"));
      case 1: {
        const unsigned tile = random_.pick({4U, 8U, 16U});
        return around("const unsigned m@ = " + at.lanes + " & " + literal((1U << tile) - 1) +
                          " << (lane & " + literal(32 - tile) + ");",
                      some_lanes(at, lanes, tile));
      }
      case 2: {
        const std::string chosen =
            random_.pick({"0xffffu", "0xf0f0f0f0u", "0xfffu", "0xfffffff0u"});
        scope part = some_lanes(at, '(' + at.lanes + " & " + chosen + ')', 4);
        if (at.mask == full_mask) part.mask = chosen;
        return around("if (" + chosen + " >> lane & 1)", part);
      }
      case 3:
        return around("const unsigned m@ = __ballot_sync($mask, $cond);\nif (m@ >> lane & 1)",
                      some_lanes(at, lanes, 1));
      case 4:
        return around("const unsigned m@ = __match_any_sync($mask, $int >> 31);",
                      some_lanes(at, lanes, 1));
      default: {
        // Lanes leave the loop one by one.
        scope part = some_lanes(at, lanes, 1);
        part.repeats *= 3;
        return around(
            "unsigned m@ = $mask;\nfor (int left@ = in[s.a >> 29];\n"
            "(m@ = __ballot_sync(m@, left@ > 0)) >> lane & 1; --left@)",
            part);
      }
    }
  }

  std::string loop_below(scope at) {
    ++at.depth;
    return loop(at, !at.scaled && random_.one_in(2));
  }

  /// Writes a new helper, which takes the state by value or through a pointer, and calls it.
  std::string call(const scope& at) {
    const std::string name = "helper" + std::to_string(++ids_);
    const bool by_value = random_.one_in(2);
    const bool inlined = random_.one_in(3);
    const bool twice = random_.one_in(3);
    scope inner = at;
    inner.key = "key";
    inner.lanes = "lanes";
    if (at.mask != full_mask) inner.mask = "lanes";
    inner.exits.assign(1, by_value ? "return s;" : "return;");
    if (at.may_end) {
      inner.exits.push_back("{ " + std::string(store_result) +
                            R"( asm volatile("exit;" ::: "memory"); })");
    }
    if (twice) inner.repeats *= 2;
    charge(inner, inlined ? 0 : 45, inlined ? 0 : 100);
    std::string statements_text = random_.one_in(2) ? loop_below(inner) : body(inner);
    if (at.may_end) statements_text += '\n' + jump(inner);

    helpers_ += std::string("__device__ ") + (inlined ? "__forceinline__ " : "__noinline__ ") +
                (by_value ? "state " + name + "(state s" : "void " + name + "(state& s") +
                ", unsigned* out, const unsigned* in, int n, unsigned* local, unsigned key, "
                "unsigned lanes) {\n" +
                std::string(indices) + statements_text + (by_value ? "\nreturn s;\n}\n" : "\n}\n");
    const bool uses_local = statements_text.find("local[") != std::string::npos ||
                            statements_text.find(", local,") != std::string::npos;
    const std::string rest = std::string(", out, in, n, ") +
                             (uses_local ? "local, " : "nullptr, ") + at.key + ", " + at.lanes +
                             ");";
    const std::string once = by_value
                                 ? "s = " + name + "(s" + rest
                                 : "{ state copy = s; " + name + "(copy" + rest + " s = copy; }";
    return twice ? once + '\n' + plain_statement(at) + '\n' + once : once;
  }

  random_numbers& random_;
  unsigned threads_;
  std::vector<topic> topics_;
  std::string helpers_;
  unsigned ids_ = 0;
  cost size_;
  cost instructions_;
  cost cycles_;
};

// NOLINTEND(misc-no-recursion)

}  // namespace test::generator
