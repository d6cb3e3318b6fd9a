#include <checkpoint/fixtures.hpp>
#include <support/matchers.hpp>

#include <chunked/detail/checkpoint/format.hpp>

#include <catch2/generators/catch_generators.hpp>

#include <cstring>
#include <numeric>
#include <sstream>

namespace test {
namespace {

using namespace chunked::detail;

std::uint64_t hash_of(const std::string& text, std::size_t piece) {
  xxh64 hash;
  for (std::size_t at = 0; at < text.size(); at += piece) {
    hash.add(&text[at], std::min(piece, text.size() - at));
  }
  return hash.digest();
}

std::string counting_bytes(std::size_t size) {
  std::string text(size, '\0');
  for (std::size_t i = 0; i < size; ++i) text[i] = static_cast<char>(i);
  return text;
}

TEST_CASE("XXH64 gives the values of its author's xxhsum in pieces of any size") {
  const auto [text, expected] = GENERATE(table<std::string, std::uint64_t>({
      {"", 0xEF46DB3751D8E999},
      {"a", 0xD24EC4F1A98C6E5B},
      {"abc", 0x44BC2CF5AD770999},
      {counting_bytes(4), 0xFFCED8604453CC1E},
      {counting_bytes(15), 0xA948F5F0F6ABAC2D},
      {counting_bytes(31), 0xC346D2B59B4D8EE1},
      {counting_bytes(32), 0xCBF59C5116FF32B4},
      {counting_bytes(33), 0x0C535D1ACAFB8EAD},
      {counting_bytes(63), 0xE26AA9E2A95F8E4F},
      {counting_bytes(64), 0xF7C67301DB6713F0},
      {counting_bytes(111), 0x666CC5E38345DE58},
      {counting_bytes(1000), 0x6EF436B00EBA4078},
  }));
  for (const std::size_t piece : {1U, 7U, 32U, 45U, 5000U}) CHECK(hash_of(text, piece) == expected);
}

snapshot small_snapshot() {
  snapshot content;
  content.identity = {{"tag", std::string("a\0\n\xFF", 4)}, {"count", ""}};
  content.work = {12,
                  {100, 50, 6, 12, 33},
                  {{2, 4}, {9, 12}},
                  {{7, 10, 3, 2, 5}, {0, 10, 9, 1, 5}},
                  std::vector<std::byte>(9, std::byte{7}),
                  {{"compiler", "x"}},
                  {}};
  content.memory = byte_buffer(5);
  std::memcpy(content.memory.data(), "hello", 5);
  return content;
}

snapshot small_share() {
  snapshot content = small_snapshot();
  content.work.bands = {};
  content.work.waiting = {{9, 11}};
  content.work.share = {3, 12, {{0, 2}, {7, 11}}, {8, 11}};
  return content;
}

std::string bytes_of(const snapshot& content) {
  std::string file;
  write_snapshot(content, [&](const void* bytes, std::size_t size) {
    file.append(static_cast<const char*>(bytes), size);
  });
  return file;
}

snapshot parse(const std::string& file) {
  std::istringstream in(file);
  return read_snapshot(in, file.size());
}

TEST_CASE("a snapshot is read as it was written") {
  const std::string file = bytes_of(small_snapshot());
  CHECK(file.substr(0, 16) == std::string("CHUNKED\0\1\0\0\0\0\0\0\0", 16));
  const snapshot found = parse(file);
  CHECK(found.identity.at(0).value == std::string("a\0\n\xFF", 4));
  CHECK(found.work.bands.blocks == 12);
  CHECK(found.work.unfinished() == 7);
  CHECK(std::abs(found.work.done() - 5.8) < 1e-9);
  CHECK(bytes_of(found) == file);
}

TEST_CASE("every truncation and every changed byte of a file is caught") {
  const std::string file = bytes_of(GENERATE(false, true) ? small_share() : small_snapshot());
  int missed = 0;
  const auto expect_damage = [&](const std::string& changed) {
    try {
      static_cast<void>(parse(changed));
    } catch (const file_damaged&) {
      return;
    }
    ++missed;
  };
  expect_damage(file + '\0');
  for (std::size_t at = 0; at < file.size(); ++at) {
    expect_damage(file.substr(0, at));
    std::string changed = file;
    for (int flip = 1; flip < 256; ++flip) {
      changed[at] = static_cast<char>(file[at] ^ flip);
      expect_damage(changed);
    }
  }
  CHECK(missed == 0);
}

TEST_CASE("a file with a right checksum and an impossible position counts as damaged") {
  snapshot content = small_snapshot();
  saved_work& work = content.work;
  SECTION("ranges that overlap") { work.waiting = {{2, 4}, {3, 5}}; }
  SECTION("a range past the end") { work.waiting = {{9, 13}}; }
  SECTION("a block suspended twice") { work.suspended[1].block = 7; }
  SECTION("a suspended block that waits") { work.suspended[1].block = 3; }
  SECTION("bands for another grid") { work.bands.wave = 4; }
  SECTION("nothing left to do") { work = {12, {}, {}, {}, {}, {}, {}}; }
  CHECK_THROWS_AS(parse(bytes_of(content)), file_damaged);
}

TEST_CASE("a participant's snapshot is of version 2 and counts only what it covers") {
  const std::string file = bytes_of(small_share());
  CHECK(file.substr(0, 16) == std::string("CHUNKED\0\2\0\0\0\0\0\0\0", 16));
  const snapshot found = parse(file);
  CHECK(found.work.claim_end() == 11);
  CHECK(std::abs(found.work.done() - 2.8) < 1e-9);
  CHECK(bytes_of(found) == file);
}

TEST_CASE("a participant's file that works on what it does not cover counts as damaged") {
  snapshot content = small_share();
  saved_work& work = content.work;
  saved_share share = work.share.value_or(saved_share{});
  SECTION("a claim that is not covered") { share.claim = {6, 11}; }
  SECTION("waiting blocks outside the claim") { work.waiting = {{1, 2}}; }
  SECTION("a suspended block that is not covered") { work.suspended[0].block = 5; }
  SECTION("ranges past the job") { share.covered.back().end = 13; }
  SECTION("another number of blocks") { share.units = 20; }
  SECTION("bands for another claim") { work.bands = small_snapshot().work.bands; }
  work.share = share;
  CHECK_THROWS_AS(parse(bytes_of(content)), file_damaged);
}

TEST_CASE("a file that is neither shared nor unshared counts as damaged") {
  snapshot content = small_share();
  content.work.suspended.clear();
  content.work.rewritten.emplace();
  std::string file = bytes_of(content);
  const std::size_t flag = file.find(std::string("\1\0\0\0\0\0\0\0\3", 9));
  const auto parse_with = [&](char value) {
    file.at(flag) = value;
    const std::uint64_t digest = hash_of(file.substr(0, file.size() - 8), file.size());
    std::memcpy(&file[file.size() - 8], &digest, sizeof digest);
    return parse(file);
  };
  CHECK(parse_with(1).work.share.has_value());
  CHECK_THROWS_AS(parse_with(2), file_damaged);
}

}  // namespace

/// Fixture files hold this name, so it cannot change.
struct fixture_items {  // NOLINT(misc-use-internal-linkage)
  unsigned* values;

  void operator()(std::uint64_t index) const { values[index] += static_cast<unsigned>(index) + 1; }
};

TEST_CASE("a version 1 file of for_each_cpu opens") {
  std::vector<unsigned> values(100);
  const std::string input = "input";
  finish_fixture("v1_for_each_cpu.ckpt", [&](chunked::options options) {
    options.checkpoint.keep(values.data(), values.size()).input(input.data(), input.size());
    return chunked::for_each_cpu(values.size(), options, fixture_items{values.data()});
  });
  std::vector<unsigned> expected(100);
  std::iota(expected.begin(), expected.end(), 1U);
  CHECK(values == expected);
}

}  // namespace test
