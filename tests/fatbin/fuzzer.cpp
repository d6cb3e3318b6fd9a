// A libFuzzer target for all that reads a fat binary. It may refuse, and do nothing else.

#include <chunked/detail/fatbin/kernel_search.hpp>

#include <cstdint>
#include <cstdlib>

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  namespace fatbin = chunked::detail::fatbin;
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  const fatbin::running_kernel kernel{"own", {90, 90}, {"own", "_Z4twinPi"}};
  for (const fatbin::module_image& image :
       {fatbin::module_image{bytes, {}}, {bytes, {bytes, bytes}}}) {
    try {
      for (const chunked::detail::ptx_source& source :
           fatbin::kernel_search<>(kernel).run({image})) {
        if (source.units.at(0).find("own") == std::string::npos) std::abort();
      }
    } catch (const chunked::error& problem) {
      if (problem.kind() != chunked::failure::misuse) std::abort();
    }
  }
  return 0;
}
