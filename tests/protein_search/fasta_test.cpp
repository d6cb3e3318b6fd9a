#include <protein_search/fasta.hpp>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <sstream>

namespace protein {
namespace {

using Catch::Matchers::StartsWith;

/// What the reader makes of a file, as "id=LETTERS;" for each sequence.
std::string read(const std::string& content) {
  std::istringstream input(content);
  std::string summary;
  for (const sequence& next : read_fasta(input, "in.fa")) {
    summary += next.id + "=";
    for (const residue code : next.residues) summary += alphabet[code];
    summary += ";";
  }
  return summary;
}

TEST_CASE("FASTA as people have it reads like a clean file") {
  const std::string content = GENERATE(
      ">a\nMKVLAW\n>b\nGHE\n", ">a\r\nMKVLAW\r\n>b\r\nGHE\r\n", ">a\nmkvLAw\n>b\nghe",
      "\n\n>a\n\nMKVLAW\n \t\r\n>b\nGHE\n\n", ">a\nM\nKVL\nAW\n>b\nGH\nE\n",
      "\xEF\xBB\xBF>a\nMKVLAW\n\xEF\xBB\xBF>b\nGHE\n", ">a\nMKVLAW*\n>b\nGHE\n*\n",
      ">a one > two\nMKVLAW\n>b\tcaf\xC3\xA9\x01next\nGHE\n", "> a\nMKV LAW \n>b \n\tGHE\n");
  CAPTURE(content);
  CHECK(read(content) == "a=MKVLAW;b=GHE;");
}

TEST_CASE("rare letters and inner stops are kept or read as X") {
  CHECK(read(">a\nBZXJOUbzxjouA*C\n") == "a=BZXXXXBZXXXXA*C;");
}

TEST_CASE("anything but FASTA is refused with its file and line") {
  const auto [content, message] = GENERATE(table<std::string, std::string>({
      {"", "in.fa:1: there are no sequences"},
      {"\nMKV\n", "in.fa:2: expected a '>' header but found 'M'"},
      {"\x1F\x8B\x08", "in.fa:1: expected a '>' header but found the byte 31"},
      {"\xFF\xFE>", "in.fa:1: expected a '>' header but found the byte 255"},
      {"@read\nACGT\n+\n!!!!\n", "in.fa:1: expected a '>' header but found '@'"},
      {">a\nMKV\n\nMK-V\n", "in.fa:4: '-' is not a residue"},
      {">a\n1 MKV\n", "in.fa:2: '1' is not a residue"},
      {">a\nMKV>b\nGHE\n", "in.fa:2: '>' is not a residue"},
      {std::string(">a\nM\0K\n", 7), "in.fa:2: the byte 0 is not a residue"},
      {">a x\rMKV\r>b\rGHE\r", "in.fa:1: the header holds a carriage return"},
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
