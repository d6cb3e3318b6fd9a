#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

// Writes and edits the text of PTX for the tests.
namespace test {

inline const std::string ptx_header = ".version 8.0\n.target sm_75\n.address_size 64\n";

/// A module with the kernel `main(out, in, n)`. The body finds the thread's index in its block in
/// %t, and that in the grid in %id. %x starts as %id + 1, and is added to `out[%id]` at $end.
inline std::string kernel_text(const std::string& body, const std::string& declarations = {},
                               const std::string& directives = {}) {
  return ptx_header + declarations +
         "\n.visible .entry main(.param .u64 out, .param .u64 in, .param .u32 n) " + directives +
         R"( {
  .reg .pred %p<8>; .reg .b32 %r<12>, %t, %id, %n, %x; .reg .b64 %d<8>, %out, %in, %mine;
  .reg .f32 %f<8>;
  ld.param.u64 %out, [out]; ld.param.u64 %in, [in]; ld.param.u32 %n, [n];
  mov.u32 %t, %tid.x; mov.u32 %r10, %ctaid.x; mov.u32 %r11, %ntid.x;
  mad.lo.u32 %id, %r10, %r11, %t; mad.wide.u32 %mine, %id, 4, %out; add.u32 %x, %id, 1;
)" + body +
         "\n$end:\n  red.global.add.u32 [%mine], %x;\n  ret;\n}\n";
}

/// Changes %x so that a step which is lost or repeated shows.
inline const std::string churn = "mad.lo.u32 %x, %x, 1664525, 1013904223;";

/// Runs `body` `count` times, and at least once, with its index in %i.
inline std::string repeated(const std::string& body = churn, const std::string& count = "%n") {
  return "{ .reg .b32 %i; .reg .pred %more; mov.u32 %i, 0;\n$again:\n" + body +
         "\nadd.u32 %i, %i, 1; setp.lt.u32 %more, %i, " + count + "; @%more bra $again; }\n";
}

/// A function `name(x)` that returns what `body` makes of %x.
inline std::string function_text(const std::string& name, const std::string& body) {
  return ".visible .func (.param .b32 result) " + name +
         "(.param .b32 x) {\n.reg .b32 %x, %r<4>; .reg .pred %p<2>; ld.param.b32 %x, [x];\n" +
         body + "\nst.param.b32 [result], %x; ret;\n}\n";
}

inline std::string declaration_of(const std::string& function) {
  return ".extern .func (.param .b32 result) " + function + "(.param .b32 x);\n";
}

/// Passes %x through such a function.
inline std::string call_of(const std::string& function) {
  return "{ .param .b32 a; .param .b32 r; st.param.b32 [a], %x; call (r), " + function +
         ", (a); ld.param.b32 %x, [r]; }\n";
}

inline std::string times(std::size_t count, const std::string& part) {
  std::string text;
  for (std::size_t i = 0; i < count; ++i) text += part;
  return text;
}

inline std::size_t occurrences(std::string_view text, std::string_view part) {
  std::size_t count = 0;
  for (std::size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) {
    ++count;
  }
  return count;
}

inline std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (std::size_t at = text.find(from); at != std::string::npos;
       at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

inline std::string retargeted(std::string text, unsigned architecture) {
  const std::size_t start = text.find("sm_", text.find(".target"));
  return text.replace(start, text.find_first_of(",\n", start) - start,
                      "sm_" + std::to_string(architecture));
}

/// Removes each variable with a very long initialiser that nothing names.
inline std::string without_idle_tables(std::string_view text) {
  std::string kept;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view line = rest.substr(0, std::min(rest.find('\n'), rest.size() - 1) + 1);
    rest.remove_prefix(line.size());
    if (line.size() > 1000 && line[0] == '.') {
      const std::string_view head = line.substr(0, line.find('['));
      if (rest.find(head.substr(head.rfind(' ') + 1)) == std::string_view::npos) continue;
    }
    kept += line;
  }
  return kept;
}

/// Removes the other kernels and the debugging sections from what nvcc or NVRTC wrote. Reading them
/// again for each job would take most of a test's time.
inline std::string only_kernel(std::string_view text, const std::string& name) {
  constexpr std::string_view entry = ".visible .entry ";
  constexpr std::string_view end = "\n\n}\n";
  text = text.substr(0, text.find("\t.section"));
  std::string kept;
  for (std::size_t at = text.find(entry); at != std::string::npos; at = text.find(entry)) {
    const std::size_t after = std::min(text.find(end, at), text.size() - end.size()) + end.size();
    const bool is_wanted = text.substr(at + entry.size(), name.size() + 1) == name + "(";
    kept += text.substr(0, is_wanted ? after : at);
    text.remove_prefix(after);
  }
  return without_idle_tables(kept += text);
}

}  // namespace test
