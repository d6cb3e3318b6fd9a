#pragma once

#include <chunked/chunked.hpp>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <algorithm>
#include <string>
#include <vector>

namespace test {

using Catch::Matchers::ContainsSubstring;

/// Checks that `action` throws a chunked::error of this kind whose message holds `text`.
template <class Action>
void check_error(chunked::failure kind, const std::string& text, const Action& action) {
  try {
    action();
    FAIL_CHECK("no error, but expected one that says: " << text);
  } catch (const chunked::error& error) {
    CHECK_THAT(error.what(), ContainsSubstring(text));
    CHECK(error.kind() == kind);
  }
}

template <class Action>
void check_misuse(const std::string& text, const Action& action) {
  check_error(chunked::failure::misuse, text, action);
}

inline void check_rises_to_one(const std::vector<chunked::progress>& updates) {
  double fraction = 0;
  for (const chunked::progress& update : updates) {
    REQUIRE(update.fraction > fraction);
    fraction = update.fraction;
  }
  CHECK(fraction == 1);
}

template <class Values>
bool all_equal(const Values& values, const typename Values::value_type& expected) {
  return std::all_of(values.begin(), values.end(), [&](auto value) { return value == expected; });
}

}  // namespace test
