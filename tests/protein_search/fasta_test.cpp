#include <protein_search/fasta.hpp>
#include <support/shell.hpp>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <random>
#include <stdexcept>

namespace protein {
namespace {

using Catch::Matchers::StartsWith;

/// What the reader makes of a file in.fa, as "id=LETTERS;" for each sequence.
std::string read(const std::string& content) {
  const test::scratch_folder folder;
  folder.write("in.fa", content);
  std::string summary;
  try {
    for (const sequence& next : read_fasta_file(folder.path("in.fa"))) {
      summary += next.id + "=";
      for (const residue code : next.residues) summary += alphabet[code];
      summary += ";";
    }
  } catch (const std::runtime_error& problem) {
    throw std::runtime_error(std::string(problem.what()).substr(folder.path("").size()));
  }
  return summary;
}

std::string gzipped(const std::string& content) {
  const test::shell sh;
  sh.write("plain", content);
  const test::command_result result = sh.run("gzip -nc plain");
  REQUIRE(result.status == 0);
  return result.out;
}

std::string random_letters(std::size_t count) {
  std::mt19937 engine(1);
  std::string letters(count, ' ');
  for (char& letter : letters) letter = alphabet[engine() % 20];
  return letters;
}

TEST_CASE("FASTA as people have it reads like a clean file") {
  const std::string content = GENERATE(
      ">a\nMKVLAW\n>b\nGHE\n", ">a\r\nMKVLAW\r\n>b\r\nGHE\r\n", ">a\nmkvLAw\n>b\nghe",
      "\n\n>a\n\nMKVLAW\n \t\r\n>b\nGHE\n\n", ">a\nM\nKVL\nAW\n>b\nGH\nE\n",
      "\xEF\xBB\xBF>a\nMKVLAW\n\xEF\xBB\xBF>b\nGHE\n", ">a\nMKVLAW*\n>b\nGHE\n*\n",
      ">a one > two\nMKVLAW\n>b\tcaf\xC3\xA9\x01next\nGHE\n", "> a\nMKV LAW \n>b \n\tGHE\n",
      ">a x\rMKV\rLAW\r>b\rGHE\r", ">a x\r \nMKV\nLAW\n>b\n;note\r\t\nGHE\n",
      ">a x\r\r \r \nMKV\nLAW\n>b\nGHE\n", ">a\rMKV\rLAW\r>b\nGH\r\nE", ">a\rMKVLAW\n>b\rGHE\n",
      ">a\r\r\nMKV\r\r\nLAW\r\r\n>b\r \nGH\r\t\nE\r", ">a\n\rMKV\n\rLAW\n\r>b\n\rGHE\n\r",
      ";old\n;>c\n>a\n; 6 residues\nMKV\n ;WWW\nLAW\n;\n>b ;x\nGHE\n;end",
      "\xEF\xBB\xBF;old\r>a\r;WWW\rMKVLAW\r>b\rGHE", "# 2 genes\n>a\nMKVLAW\n#WWW\n>b\nGHE\n",
      ">a\xC2\xA0one two\nMKVLAW\n>\xC2\xA0"
      "b\xC2\xA0\nGHE\n",
      "  >a\n  MKVLAW\n\t>b\n\tGHE\n", ">a\nMKV\xC2\xA0LAW\xC2\xA0\n\xC2\xA0\n>b\n\xC2\xA0 GHE\n");
  CAPTURE(content);
  CHECK(read(content) == "a=MKVLAW;b=GHE;");
  CHECK(read(gzipped(content)) == "a=MKVLAW;b=GHE;");
}

TEST_CASE("an error has the same line number with each kind of line end") {
  const std::string end = GENERATE("\n", "\r\n", "\r", "\r\r\n");
  // Whatever the size of the pieces in which the file is read, some shift splits a line end.
  const std::size_t shift = GENERATE(0U, 1U, 2U);
  std::string content = ";" + std::string(shift, ' ') + end + ">a" + end;
  for (int line = 0; line < 70'000; ++line) content += end;
  content += "MKV" + end + "M7" + end;
  CAPTURE(end, shift);
  CHECK_THROWS_WITH(read(content), StartsWith("in.fa:70004: '7' is not a residue"));
  CHECK_THROWS_WITH(read(gzipped(content)), StartsWith("in.fa:70004: '7' is not a residue"));
}

TEST_CASE("gzip streams that follow one another read as one file") {
  // bgzip splits the text anywhere, and ends with an empty stream.
  CHECK(read(gzipped(">a\nMKV") + gzipped("LAW\n>b\nGHE\n") + gzipped("")) == "a=MKVLAW;b=GHE;");
}

TEST_CASE("gzip data that is cut short is refused wherever the cut is") {
  // The second text ends where a piece of the reader does.
  const std::string letters = GENERATE(random_letters(300), std::string((1U << 16U) - 4, 'W'));
  const std::string whole = gzipped(">a\n" + letters + "\n");
  REQUIRE(read(whole) == "a=" + letters + ";");
  for (std::size_t size = 4; size < whole.size(); ++size) {
    CAPTURE(size);
    CHECK_THROWS_WITH(read(whole.substr(0, size)), StartsWith("in.fa: the gzip data is cut short"));
  }
}

TEST_CASE("damaged gzip data is refused as such, and not for the text that it gives") {
  const std::string letters = random_letters(90'000);
  const std::string whole = gzipped(">a\n" + letters + "\n");
  REQUIRE(read(whole) == "a=" + letters + ";");
  // The first ten bytes are a header, with fields that nothing checks.
  for (std::size_t place = 10; place < whole.size(); place += 1 + place / 8) {
    std::string damaged = whole;
    damaged[place] = static_cast<char>(~damaged[place]);
    CAPTURE(place);
    CHECK_THROWS_WITH(read(damaged), StartsWith("in.fa: the gzip data is "));
  }
  std::string wrong_sum = gzipped(">a\n7\n" + letters);
  ++wrong_sum[wrong_sum.size() - 8];
  CHECK_THROWS_WITH(read(wrong_sum), StartsWith("in.fa: the gzip data is damaged"));
}

TEST_CASE("rare letters and inner stops are kept or read as X") {
  CHECK(read(">a\nBZXJOUbzxjouA*C\n") == "a=BZXXXXBZXXXXA*C;");
}

TEST_CASE("anything but FASTA is refused with its file and line") {
  const auto [content, message] = GENERATE(table<std::string, std::string>({
      {"", "in.fa:1: there are no sequences"},
      {"\nMKV\n", "in.fa:2: expected a '>' header but found 'M'"},
      {";a\n;b\n", "in.fa:2: there are no sequences"},
      {";a\nMKV\n", "in.fa:2: expected a '>' header but found 'M'"},
      {"\x1F\x9D\x90", "in.fa:1: expected a '>' header but found the byte 31"},
      {"\xFF\xFE>", "in.fa:1: expected a '>' header but found the byte 255"},
      {"@read\nACGT\n+\n!!!!\n", "in.fa:1: expected a '>' header but found '@'"},
      {">a\nMKV\n\nMK-V\n", "in.fa:4: '-' is not a residue"},
      {">a\n1 MKV\n", "in.fa:2: '1' is not a residue"},
      {">a\nMKV>b\nGHE\n", "in.fa:2: '>' is not a residue"},
      {std::string(">a\nM\0K\n", 7), "in.fa:2: the byte 0 is not a residue"},
      {">a\nMKV;LAW\n", "in.fa:2: ';' is not a residue"},
      {">a\nMKV\xC2\xB5\n", "in.fa:2: the byte 194 is not a residue"},
      {">a\n;note\rsee also\r;more\r \nMKV\n", "in.fa:2: the comment holds a carriage return"},
      {">a\r kinase\nMKV\n", "in.fa:1: the header holds a carriage return"},
      {">a\nMKV\n; note\rsee also\n", "in.fa:3: the comment holds a carriage return"},
      {">a\nMKV*\n\n;LCBO - Prolactin\nHHK*\n", "in.fa:5: sequence 'a' goes on after a '*'"},
      {">a\x1B\nMKV\n", "in.fa:1: the header holds the byte 27"},
      {">a\nMKV\n> \nGHE\n", "in.fa:3: the header has no id"},
      {">a\n\n>b\nGHE\n", "in.fa:1: sequence 'a' is empty"},
      {">a\nMKV\n>b\n*\n", "in.fa:3: sequence 'b' is empty"},
  }));
  CHECK_THROWS_WITH(read(content), StartsWith(message));
}

TEST_CASE("a sequence may be as long as the limit and no longer") {
  const std::string longest(max_length, 'W');
  CHECK(read(">a\n" + longest + "*\n").size() == max_length + 3);
  CHECK_THROWS_WITH(read(">a\n" + longest + "\nW\n"),
                    "in.fa:3: sequence 'a' is over the limit of 100000 residues");
}

TEST_CASE("a file that cannot be read is refused with the reason") {
  CHECK_THROWS_WITH(read_fasta_file("/no/such.fa"), "/no/such.fa: No such file or directory");
  CHECK_THROWS_WITH(read_fasta_file("/"), "/: Is a directory");
}

}  // namespace
}  // namespace protein
