// A source file that does without the library, that INCLUDES it, or that also CALLS it.

#if defined(INCLUDES) || defined(CALLS)
#include <chunked/chunked.hpp>
#endif

// NOLINTNEXTLINE(misc-use-internal-linkage): or nothing would be compiled
void run(float* values, unsigned count) {
  const auto scale = [=](auto index) { values[index] *= 2; };
#ifdef CALLS
  chunked::for_each_cpu(count, scale);
#else
  for (unsigned index = 0; index < count; ++index) scale(index);
#endif
}
