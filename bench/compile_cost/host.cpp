// A source file that does without the library, or that includes its HEADER and may make a CALL.

#ifdef HEADER
#include HEADER
#endif

// NOLINTNEXTLINE(misc-use-internal-linkage): or nothing would be compiled
void run(float* values, unsigned count) {
  const auto scale = [=](auto index) { values[index] *= 2; };
#ifdef CALL
  chunked::for_each_cpu(count, scale);
#else
  for (unsigned index = 0; index < count; ++index) scale(index);
#endif
}
