#include <checkpoint/fixtures.hpp>
#include <protein_search/interrupted_search.hpp>
#include <support/matchers.hpp>
#include <support/shell.hpp>

#include <protein_search/search.hpp>

#include <catch2/generators/catch_generators.hpp>

#include <algorithm>

namespace test {
namespace {

constexpr const char* without_gpu = "CUDA_VISIBLE_DEVICES=-1 \"$SEARCH\" ";

// W scores 11 with itself, C 9, and G -2 and -3 with them.
void write_input(const shell& sh) {
  sh.write("q.fa", ">q first\nWWWCCC\n>r\nC\n");
  sh.write("db.fa", ">none\nGGG\n>gap2\nWWWGGCCC\n>same\nWWWCCC\n>gap1\nWWWGCCC\n");
}

TEST_CASE("hits are printed best first and a gap of k costs 11 + k") {
  const shell sh;
  write_input(sh);
  const command_result result = sh.run("\"$SEARCH\" q.fa db.fa");
  CHECK(result.status == 0);
  CHECK(result.out ==
        "q\tsame\t60\nq\tgap1\t48\nq\tgap2\t47\nq\tnone\t0\n"
        "r\tgap2\t9\nr\tsame\t9\nr\tgap1\t9\nr\tnone\t0\n");
  CHECK_THAT(result.err, ContainsSubstring("device: ") && ContainsSubstring("slices: ") &&
                             ContainsSubstring("longest slice: ") &&
                             ContainsSubstring("cell updates/s"));
}

TEST_CASE("options and standard input select the same best hits") {
  const shell sh;
  write_input(sh);
  const std::string arguments =
      GENERATE("q.fa db.fa --top 1", "--top 1 - db.fa <q.fa", "q.fa - --top 1 --device cpu <db.fa",
               "q.fa db.fa --single-launch --top 1", "q.fa db.fa --device all --top 1",
               "q.fa --budget-ms 0.5 db.fa --top 1");
  CHECK(sh.run("\"$SEARCH\" " + arguments).out == "q\tsame\t60\nr\tgap2\t9\n");
}

TEST_CASE("gzipped files and gzipped standard input give the same hits") {
  const shell sh;
  write_input(sh);
  REQUIRE(sh.run("gzip q.fa db.fa").status == 0);
  const std::string command =
      GENERATE("\"$SEARCH\" q.fa.gz db.fa.gz", "\"$SEARCH\" - db.fa.gz <q.fa.gz",
               "cat db.fa.gz | \"$SEARCH\" q.fa.gz -");
  CHECK(sh.run(command + " --top 1").out == "q\tsame\t60\nr\tgap2\t9\n");
}

TEST_CASE("DNA or RNA draws a warning that names its file, and is still searched") {
  const shell sh;
  write_input(sh);
  const std::string letters = GENERATE("GATTACAGATTACACCCGAT", "gauuacagauuacacccgau",
                                       "GATNNNNNNNNACACCCGAT", "GARTACAGATYACACCCGAT");
  sh.write("gene.fa", ">peptide\nMKV\n>gene\n" + letters + "\n");
  const std::string warning = " looks like DNA or RNA (1 of 2 sequences, such as 'gene')";
  const command_result subject = sh.run("\"$SEARCH\" q.fa gene.fa --top 1");
  CHECK(subject.status == 0);
  CHECK(subject.out == "q\tgene\t27\nr\tgene\t9\n");
  CHECK_THAT(subject.err, ContainsSubstring("warning: gene.fa" + warning));
  CHECK_THAT(sh.run("\"$SEARCH\" - db.fa <gene.fa").err,
             ContainsSubstring("warning: standard input" + warning));
}

TEST_CASE("peptides and rare repeats of the letters of DNA in a database draw no warning") {
  const shell sh;
  sh.write("q.fa", ">short\nGATTACAGATTACACCCGA\n>silk\nGAGAGSGAGAGSGAGAGSGA\n");
  std::string database = ">repeat\n" + std::string(40, 'A') + "\n";
  for (int i = 0; i < 10; ++i) database += ">other\nMKVLAWGHEDRSTPQFYICNMKVLAW\n";
  sh.write("db.fa", database);
  const command_result result = sh.run("\"$SEARCH\" q.fa db.fa");
  CHECK(result.status == 0);
  CHECK_THAT(result.err, !ContainsSubstring("DNA"));
  CHECK_THAT(sh.run("\"$SEARCH\" db.fa q.fa").err, ContainsSubstring("DNA or RNA (1 of 11"));
}

TEST_CASE("with no arguments and no GPU the program says so and finds the planted relatives") {
  const command_result result = shell().run(without_gpu);
  CHECK(result.status == 0);
  CHECK_THAT(result.err, ContainsSubstring("generated") && ContainsSubstring("using the CPU"));
  CHECK(std::count(result.out.begin(), result.out.end(), '\n') == 30);
  std::istringstream lines(result.out);
  int line = 0;
  for (std::string query, subject, score; lines >> query >> subject >> score; ++line) {
    if (line % 10 < 3) CHECK(subject == query + "_relative" + std::to_string(line % 10 + 1));
  }
}

TEST_CASE("a search on the CPU goes on after Ctrl-C to the same hits") {
  check_interrupted_search("cpu", 2, 400);
}

TEST_CASE("a bad call fails with its cause and prints no hits") {
  const shell sh;
  write_input(sh);
  sh.write("bad.fa", ">a\nMK7\n");
  REQUIRE(sh.run("gzip -c db.fa | head -c -9 >cut.gz").status == 0);
  const auto [arguments, status, message] = GENERATE(table<std::string, int, std::string>({
      {"q.fa", 2, "expected two files"},
      {"- -", 2, "only one"},
      {"q.fa db.fa --top", 2, "--top needs a value"},
      {"q.fa db.fa --top -1", 2, "not '-1'"},
      {"q.fa db.fa --top 3x", 2, "not '3x'"},
      {"q.fa db.fa --device gpu", 2, "not 'gpu'"},
      {"q.fa db.fa --budget-ms 0", 2, "positive"},
      {"q.fa db.fa --budget-ms nan", 2, "positive"},
      {"q.fa db.fa --checkpoint ''", 2, "the name of a file"},
      {"q.fa db.fa --checkpoint c --single-launch", 2, "cannot go with"},
      {"q.fa db.fa --device all --single-launch", 2, "--device all needs slices"},
      {"q.fa db.fa --checkpoint no/such/c", 1, "no/such/c: No such file"},
      {"q.fa db.fa --checkpoint db.fa", 1, "does not begin as a checkpoint"},
      {"q.fa db.fa --fast", 2, "unknown option --fast"},
      {"q.fa db.fa --device 0", 1, "cannot use GPU 0"},
      {"q.fa bad.fa", 1, "bad.fa:2: '7'"},
      {"q.fa cut.gz", 1, "cut.gz: the gzip data is cut short"},
      {"q.fa - <cut.gz", 1, "standard input: the gzip data is cut short"},
      {"q.fa db.fa >/dev/full", 1, "cannot write"},
  }));
  const command_result result = sh.run(without_gpu + arguments);
  CHECK(result.status == status);
  CHECK(result.out.empty());
  CHECK_THAT(result.err, ContainsSubstring(message));
}

TEST_CASE("the search takes its edited kernel only for a checkpoint of such a kernel") {
  using protein::launch_mode;
  using protein::mode_for;
  const scratch_folder folder;
  folder.write("cut.new", read_file(fixture_folder() + "/v1_launch.ckpt"));
  folder.write("removed.prev", folder.read("cut.new"));
  CHECK(mode_for(fixture_folder() + "/v1_launch.ckpt") == launch_mode::edited);
  CHECK(mode_for(fixture_folder() + "/v2_launch") == launch_mode::edited);
  CHECK(mode_for(folder.path("cut")) == launch_mode::edited);
  CHECK(mode_for(fixture_folder() + "/v3_launch.ckpt") == launch_mode::sliced);
  CHECK(mode_for(fixture_folder() + "/v3_shared") == launch_mode::sliced);
  CHECK(mode_for(folder.path("removed")) == launch_mode::sliced);
  CHECK(mode_for("") == launch_mode::sliced);
}

}  // namespace
}  // namespace test
