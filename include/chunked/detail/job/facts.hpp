#pragma once

#include <chunked/detail/config.hpp>
#include <chunked/detail/platform/build_marks.hpp>
#include <chunked/detail/text.hpp>

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace chunked::detail {

/// Something that must be the same for a checkpoint to be used. Both texts are part of the file
/// format: a fact whose name changes is no longer checked, and one whose value is worded otherwise
/// refuses every older file.
struct fact {
  std::string name;
  std::string value;
  std::string label{};  ///< What the user calls the thing that `name` ends in. No file holds it.
};

using facts = std::vector<fact>;

inline std::string quote(const std::string& value) {
  constexpr std::size_t longest = 300;
  return '"' + without_controls(value.substr(0, longest)) +
         (value.size() > longest ? "...\"" : "\"");
}

/// In a file of release 1.0, a name that could not be demangled has the marks of its build.
inline bool agrees(const fact& own, const std::string& in_file) {
  const bool is_name = own.name == "kernel" || own.name == "function";
  return own.value == in_file || (is_name && own.value == without_build_marks(in_file));
}

/// Whether both sides know the fact of this name, and disagree on it.
inline bool differ_in(std::string_view name, const facts& in_file, const facts& in_job) {
  const auto has_name = [&](const fact& one) { return one.name == name; };
  const auto saved = std::find_if(in_file.begin(), in_file.end(), has_name);
  const auto own = std::find_if(in_job.begin(), in_job.end(), has_name);
  return saved != in_file.end() && own != in_job.end() && !agrees(*own, saved->value);
}

/// Names the first few differences, if there are any. A fact that only one side knows is none.
CHUNKED_DETAIL_COLD inline std::optional<std::string> differences(const facts& in_file,
                                                                  const facts& in_job) {
  constexpr unsigned most = 4;
  std::map<std::string_view, const std::string*> saved;
  for (const fact& one : in_file) saved.emplace(one.name, &one.value);
  std::string text;
  unsigned count = 0;
  for (const fact& own : in_job) {
    const auto other = saved.find(own.name);
    if (other == saved.end() || agrees(own, *other->second)) continue;
    if (++count > most) return text + "; and more";
    text += (count > 1 ? "; the " : "the ") + own.name +
            (own.label.empty() ? "" : " (" + own.label + ")") + " is " + quote(*other->second) +
            " in the file and " + quote(own.value) + " here";
  }
  return count != 0 ? std::optional(text) : std::nullopt;
}

}  // namespace chunked::detail
