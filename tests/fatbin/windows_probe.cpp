// Prints the sources of kernels whose fat binaries lie where nvcc puts them on Windows.

#include "marks.hpp"

#include <chunked/detail/fatbin/kernel_search.hpp>

#include <cstdio>

#ifdef _WIN32
// Microsoft's linker may put zeros between the parts of a section.
asm(R"(
  .section .nv_fatb, "dr"
  .balign 8
1:.incbin "uncompressed.fatbin"
  .balign 8
2:.incbin "other.fatbin"
  .section .nvFatBi, "dr"
  .balign 8
  .long 0x466243B1, 1
  .quad 1b, 0, 0
  .long 0x466243B1, 1
  .quad 2b, 0
  .text
)");
#endif

namespace {

void print_sources(const void* address, const char* own) {
  try {
    const auto sources =
        chunked::detail::fatbin::find_sources(address, {"_Z4twinPi", {90, 90}, {"_Z4twinPi", own}});
    std::puts(test::marks_of(sources).c_str());
  } catch (const chunked::error& problem) {
    std::puts(problem.what());
  }
}

}  // namespace

int main() {
  const auto* const in_program = reinterpret_cast<const void*>(print_sources);
  print_sources(in_program, "own");
  print_sources(in_program, "other");
  const int on_stack = 0;
  print_sources(&on_stack, "own");
}
