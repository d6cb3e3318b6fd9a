#include <ptx/assembler.hpp>
#include <ptx/parsed_kernel.hpp>
#include <ptx/ptx_text.hpp>
#include <support/matchers.hpp>
#include <support/shell.hpp>

#include <chunked/detail/ptx/parse/tokenizer.hpp>

#include <catch2/catch_test_macros.hpp>

#include <sys/mman.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace test::parser_tests {
namespace {

using ptx::token_kind;
using refusals = std::vector<std::pair<std::string, std::string>>;

std::string varied_module() {
  return read_file(std::string(CHUNKED_TEST_PROGRAMS) + "/ptx/varied_module.ptx");
}

/// Each token, and a space after it.
std::string tokens_of(std::string_view text) {
  std::string listed;
  for (ptx::tokenizer tokens(text); !tokens.is_at(token_kind::end);) {
    listed.append(tokens.take().text) += ' ';
  }
  return listed;
}

void check_refusal(const std::string& text, const std::string& message) {
  CAPTURE(text.substr(0, 1000));
  check_misuse(message, [&] { rewritten(text); });
}

TEST_CASE("the tokenizer parts opcodes from qualifiers, and drops comments") {
  CHECK(tokens_of("@!%p1 ld.global.L1::no_allocate.u32 %r1,[$x+-4];") ==
        "@ ! %p1 ld .global .L1::no_allocate .u32 %r1 , [ $x + - 4 ] ; ");
  CHECK(tokens_of("a// b\n/* c\n*/%tid.x/**/d // e") == "a %tid .x d ");
  CHECK(tokens_of("1.5e-3 0x1e-3 0f3F800000 7U % 2") == "1.5e-3 0x1e - 3 0f3F800000 7U % 2 ");
  CHECK(tokens_of(R"("a \" // b"c)") == R"("a \" // b" c )");
  CHECK(tokens_of(std::string_view("a\0b", 3)) == "a ");
}

TEST_CASE("the tokenizer tells the kinds of tokens apart") {
  ptx::tokenizer tokens("name .dotted 12 \"string\" ;");
  for (const token_kind kind : {token_kind::name, token_kind::dotted, token_kind::number,
                                token_kind::string, token_kind::punctuation}) {
    CHECK(tokens.take().kind == kind);
  }
  CHECK(tokens.is_at(token_kind::end));
}

TEST_CASE("integers are read in all of PTX's bases, up to 64 bits") {
  std::uint64_t value = 0;
  for (const char* const text : {"26", "26U", "0x1A", "0X1a", "032", "0b11010"}) {
    CAPTURE(text);
    CHECK((ptx::read_integer(text, value) && value == 26));
  }
  CHECK((ptx::read_integer("18446744073709551615", value) && value == UINT64_MAX));
  for (const char* const text : {"", "0x", "09", "1.0", "0f3F800000", "18446744073709551616"}) {
    CAPTURE(text);
    CHECK(!ptx::read_integer(text, value));
  }
}

TEST_CASE("a malformed header is refused, with the line and the cause") {
  for (const auto& [text, message] :
       refusals{{"", "line 1: the text ends where `.version` should come. Pass the whole text"},
                {"\n\nhello", "line 3: it has `hello` where `.version` should come"},
                {".version 8", "`8` where a version should come"},
                {".version 8.0 .address_size 64", "where `.target` should come"},
                {".version 8.0 .target 75", "where a target should come"},
                {".version 8.0 .target debug", "its target names no architecture"},
                {".version 8.0 .target sm_75 .address_size x", "where an integer should come"},
                {".version /* 8.0", "a comment does not end"},
                {"\177ELF", "a byte that is not ASCII text"},
                {"\xC3\xA9", "a byte that is not ASCII text"}}) {
    check_refusal(text, message);
  }
}

TEST_CASE("a malformed declaration is refused with its cause") {
  for (const auto& [text, message] :
       refusals{{"word", "`word` where a directive should come"},
                {".file 1 \"a\nb\"", "a string does not end"},
                {".global x;", "`x` where a type should come"},
                {".global .u32 5;", "`5` where a name should come"},
                {".global .u32 x y;", "`y` where `;` should come"},
                {".global .u32 x[4;", "where `]` should come"},
                {".global .align 3 .u32 x;", "an alignment is no power of two up to 2^30"},
                {".global .align 0 .u32 x;", "an alignment is no power of two up to 2^30"},
                {".func f(.u32 x);", "where a state space should come"},
                {".func f(.global .u32 x);", "a parameter is in the wrong state space"},
                {".entry k(.reg .u32 x) {}", "a parameter is in the wrong state space"},
                {".func f() {} .func f() {}", "a function is defined twice"},
                {".alias f, g;", "`f` where a declared function should come"},
                {".func f() { {", "the text ends where more should come"}}) {
    check_refusal(kernel_text("", text), message);
  }
}

TEST_CASE("a malformed statement is refused with its cause") {
  for (const auto& [body, message] :
       refusals{{"5;", "`5` where an instruction should come"},
                {"add.u32 %x, , 1;", "`,` where an operand should come"},
                {"add.u32 %x, %x 1;", "`1` where `,` or `;` should come"},
                {"ld.global.u32 %x, [%in;", "`;` where the rest of an operand should come"},
                {"ld.global.u32 %x, %in];", "`]` where the rest of an operand should come"},
                {"mov.u32 %x, nothing;", "`nothing` is not declared"},
                {"{ .reg .b32 inner; } mov.u32 %x, inner;", "`inner` is not declared"},
                {"vote.sync.all.pred;", "where an operand should come"},
                {"@out ret;", "a condition is no register"},
                {"call out;", "a call names neither a function nor a register"},
                {"call %in, (-%x);", "an argument is an expression"},
                {".pragma nounroll;", "where a string should come"},
                {".reg .b32 %q<4;", "where `>` should come"},
                {"bra 5;", "`5` where a label should come"},
                {"bra nowhere;", "lacks `nowhere`"},
                {"{ inner: } bra inner;", "lacks `inner`"},
                {"twice: twice:", "a label is defined twice"},
                {"table: .branchtargets $end; bra table;", "misuses `table`"},
                {"brx.idx %x, $end;", "misuses `$end`"}}) {
    check_refusal(kernel_text(body), message);
  }
}

TEST_CASE("a name that is no kernel's is refused") {
  for (const char* const text : {"", ".func main() {}", ".extern .entry main();"}) {
    check_refusal(ptx_header + text,
                  "no kernel named \"main\". Give the name as it follows .entry");
  }
}

TEST_CASE("a module with most of PTX's syntax is sliced in its loops, and assembles") {
  const ptx::rewritten_kernel made = rewritten(varied_module());
  CHECK(made.slicing == ptx::slicing::in_loops);
  assembler outputs(1);
  outputs.add(made.text);
  outputs.check();
}

TEST_CASE("PTX that is cut short at any length is refused, or gives what the whole text gives") {
  const std::string text = varied_module();
  const std::string whole = rewritten(text).text;
  const std::size_t kernel_end = text.rfind("}\n.section");
  for (std::size_t length = 0; length < text.size(); ++length) {
    CAPTURE(length);
    try {
      const ptx::rewritten_kernel made = rewritten(text.substr(0, length));
      REQUIRE(length > kernel_end);
      // The start of a directive is an unknown one.
      REQUIRE((made.text == whole || made.slicing == ptx::slicing::not_at_all));
    } catch (const chunked::error& refusal) {
      REQUIRE(refusal.kind() == chunked::failure::misuse);
    }
  }
}

TEST_CASE("braces nest up to 256 deep") {
  const auto nested = [](std::size_t depth) {
    return kernel_text(times(depth - 1, "{") + times(depth - 1, "}"));
  };
  CHECK(!rewritten(nested(256)).text.empty());
  check_refusal(nested(257), "braces nest more than 256 deep");
}

TEST_CASE("arrays and alignments are limited in size") {
  const auto with = [](const std::string& rest) { return kernel_text("", ".global " + rest); };
  CHECK(!rewritten(with(".align 0x40000000 .u32 x[0x4000000000];")).text.empty());
  check_refusal(with(".u32 x[0x4000000001];"), "an array has over 2^40 bytes");
  check_refusal(with(".u8 x[0x100000000][0x100000000];"), "an array has over 2^40 bytes");
  check_refusal(with(".align 0x80000000 .u32 x;"), "no power of two up to 2^30");
}

TEST_CASE("a unit of over 512 MiB is refused before it is read") {
  constexpr std::size_t size = std::size_t{513} << 20;
  void* const unreadable = mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  REQUIRE(unreadable != MAP_FAILED);
  check_misuse("513 MiB, over the limit of 512 MiB",
               [&] { rewritten({static_cast<const char*>(unreadable), size}); });
  munmap(unreadable, size);
}

TEST_CASE("only the registers that are used are made, however many are declared") {
  const std::string body = ".reg .b32 %q<4000000000>; mov.u32 %q3999999999, 1;";
  CHECK(parsed_kernel(kernel_text(body)).code().registers.size() ==
        parsed_kernel(kernel_text("")).code().registers.size() + 1);
}

TEST_CASE("a name in inner braces hides the same name outside") {
  parsed_kernel kernel(
      kernel_text("mov.u32 %r0, 101; { .reg .b32 %r0; mov.u32 %r0, 102; } mov.u32 %r0, 103;"));
  CHECK(kernel.register_set_to(101) != kernel.register_set_to(102));
  CHECK(kernel.register_set_to(101) == kernel.register_set_to(103));
}

TEST_CASE("the sizes of a kernel's parameters are read") {
  const std::string text = ptx_header + R"(.entry main(.param .u8 a, .param .f64 b,
    .param .align 8 .b8 c[24], .param .u64 .ptr .global .align 1 d, .param .u16 e[2][3]) {})";
  CHECK(ptx::rewriter({text}, "main").parameter_sizes() ==
        std::vector<std::uint64_t>{1, 8, 24, 8, 12});
}

TEST_CASE("no input makes the reader or the rewriter of PTX misbehave") {
  const shell folder;
  if (folder.run("test -f \"$PROGRAMS/ptx/fuzzer\"").status != 0) SKIP("no libFuzzer");
  folder.write("seed0", varied_module() + "\f");
  folder.write("seed1", kernel_text(repeated(call_of("f") + "bar.sync 0;"), declaration_of("f")) +
                            "\f" + ptx_header + function_text("f", repeated(churn, "99999")) +
                            "\f-O2 --fmad=false");
  const command_result result = folder.run(
      "mkdir inputs && mv seed* inputs && "
      "\"$PROGRAMS/ptx/fuzzer\" -seed=1 -max_total_time=1 -print_funcs=0 inputs");
  INFO(result.err);
  CHECK(result.status == 0);
}

}  // namespace
}  // namespace test::parser_tests
