#include "kernel_generator.hpp"

#include "forms.hpp"
#include "kernel_writer.hpp"
#include "random_numbers.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace test {
namespace {

using generator::random_numbers;

constexpr generated_extent block_shapes[] = {
    {1},     {7},     {20},      {32},      {32},      {33},      {48},       {64},
    {64},    {80},    {96},      {128},     {8, 4},    {5, 7},    {16, 3},    {32, 2},
    {1, 40}, {12, 6}, {4, 4, 4}, {3, 5, 3}, {2, 3, 4}, {8, 2, 3}, {1, 1, 36}, {16, 2, 3}};

constexpr generated_extent grid_shapes[] = {{1},    {2},    {2},       {3},       {5},      {1, 2},
                                            {2, 2}, {3, 2}, {1, 1, 3}, {2, 1, 2}, {2, 2, 2}};

/// The period is odd, so that each flag meets both odd and even seeds.
std::vector<std::string> flags_for(std::uint32_t seed) {
  switch (seed % 15) {
    case 7:
      return {"-G"};
    case 3:
    case 10:
      return {"-lineinfo"};
    case 5:
    case 12:
      return {"--use_fast_math"};
    case 1:
    case 14:
      return {"--jump-table-density=50"};
    default:
      return {};
  }
}

/// The first eight words are counts of iterations, which a compiler cannot know to be small.
std::vector<unsigned> random_input(random_numbers& random) {
  std::vector<unsigned> words(64);
  for (std::size_t i = 0; i < words.size(); ++i) {
    words[i] = i < 8 ? random.between(1, 3) : random.word();
  }
  return words;
}

std::string indented(std::string_view text) {
  std::string result;
  std::ptrdiff_t depth = 0;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    if (line.empty()) continue;
    result.append(static_cast<std::size_t>(2 * (depth - (line[0] == '}' ? 1 : 0))), ' ');
    result.append(line) += '\n';
    depth += std::count(line.begin(), line.end(), '{') - std::count(line.begin(), line.end(), '}');
  }
  return result;
}

/// Sets the source. It declares and initialises only the arrays that the statements use.
void assemble(generated_kernel& kernel, const std::string& helpers, const std::string& body) {
  const std::string statements = helpers + body;
  const auto uses = [&](const char* name) { return statements.find(name) != std::string::npos; };
  std::string arrays;
  std::string setup;
  if (uses("local[")) setup += "unsigned local[4] = {t, s.a, s.h, block};\n";
  if (uses("static_words[")) {
    arrays += "__shared__ unsigned static_words[threads];\n";
    setup += "static_words[t] = s.a;\n";
  }
  if (uses("dynamic_words[")) {
    arrays += "extern __shared__ unsigned dynamic_words[];\n";
    setup += "dynamic_words[t] = ~s.a;\n";
    kernel.shared_bytes = kernel.block.volume() * sizeof(unsigned);
  }
  if (uses("cells[")) {
    arrays += "constexpr unsigned cell_count = (threads + 3) / 4;\n";
    arrays += "__shared__ unsigned cells[cell_count][4];\n";
    setup += "if (t < cell_count) cells[t][0] = cells[t][1] = cells[t][2] = cells[t][3] = 0;\n";
    setup += "__syncthreads();\n";
  }
  kernel.source =
      indented("namespace for_" + kernel.name + " {\nconstexpr unsigned threads = " +
               std::to_string(kernel.block.volume()) + ";\n" + std::string(generator::preamble) +
               arrays + helpers + "extern \"C\" __global__ void " + kernel.name +
               "(unsigned* out, const unsigned* in, int n) {\n" + std::string(generator::indices) +
               "state s;\ns.a = in[8 + t % 32] + me * 0x85EBCA6Bu;\ns.h = s.a * 0xC2B2AE35u;\n"
               "s.f = unit(s.a);\ns.g = unit(s.h);\ns.d = s.f * 0.7;\n" +
               setup + body + "}\n}\n");
}

}  // namespace

generated_kernel generate_kernel(std::uint32_t seed) {
  constexpr std::uint64_t most_instructions = 300'000;
  constexpr std::uint64_t long_cycles = 10'000'000;
  constexpr std::uint64_t setup_instructions = 60;

  random_numbers random(seed);
  generated_kernel kernel;
  kernel.name = "generated_" + std::to_string(seed);
  kernel.flags = flags_for(seed);
  kernel.input = random_input(random);
  const bool debug = kernel.flags == std::vector<std::string>{"-G"};

  // Drafts are thrown away until one is small and cheap, and has most of its text in long loops.
  for (;;) {
    kernel.block = random.pick_from(block_shapes);
    kernel.grid = random.pick_from(grid_shapes);
    const unsigned small_n = random.between(3, 9);
    generator::kernel_writer writer(random, kernel.block.volume());
    const std::string body = writer.kernel_body();
    const generator::cost each = writer.instructions();
    const std::uint64_t instructions = (setup_instructions + each.fixed + each.per_n * small_n) *
                                       kernel.block.volume() * kernel.grid.volume() *
                                       (debug ? 3 : 1);
    const generator::cost size = writer.size();
    if (size.per_n < 50 || size.per_n < size.fixed || size.per_n + size.fixed > 240) continue;
    if (instructions > most_instructions) continue;

    assemble(kernel, writer.helpers(), body);
    kernel.small_n = static_cast<int>(small_n);
    const std::uint64_t long_n = long_cycles / (debug ? 12 : 1) / writer.cycles().per_n;
    kernel.long_n = static_cast<int>(std::max<std::uint64_t>(long_n, 16));
    return kernel;
  }
}

}  // namespace test
