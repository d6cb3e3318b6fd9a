// A libFuzzer target for the reader and rewriter of PTX. They may refuse, and do nothing else.

#include <chunked/detail/ptx/rewriter.hpp>

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string_view>
#include <vector>

// A form feed ends each unit, and ptxas's options follow the last. The size chooses the settings.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  namespace ptx = chunked::detail::ptx;
  std::string_view text(reinterpret_cast<const char*>(data), size);
  std::vector<std::string_view> units;
  for (std::size_t end = text.find('\f'); end != std::string_view::npos; end = text.find('\f')) {
    units.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  try {
    const ptx::rewritten_kernel made =
        ptx::rewriter(units, "main")
            .rewrite({static_cast<ptx::suspension>(size % 5 % 3), size % 2 == 0}, text);
    const bool is_sliced = made.slicing != ptx::slicing::not_at_all;
    if (is_sliced ? made.text.empty() : made.construct.empty()) std::abort();
  } catch (const chunked::error& problem) {
    if (problem.kind() != chunked::failure::misuse) std::abort();
  }
  return 0;
}
