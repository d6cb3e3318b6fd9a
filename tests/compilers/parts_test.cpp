// A shared library of two source files, one of which has per-thread default streams.

#include <compilers/part.hpp>
#include <support/matchers.hpp>

namespace test {
namespace {

TEST_CASE("a null stream is the default stream of the source file that passes it") {
  using chunked::detail::access;
  CHECK(access::contents(legacy_part().shape).stream == cudaStreamLegacy);
  CHECK(access::contents(legacy_part().items).stream == cudaStreamLegacy);
  CHECK(access::contents(per_thread_part().shape).stream == cudaStreamPerThread);
  CHECK(access::contents(per_thread_part().items).stream == cudaStreamPerThread);
}

TEST_CASE("an error leaves a shared library as a chunked::error") {
  check_misuse("options.budget", [] { legacy_part().increment(nullptr, {chunked::duration{0}}); });
}

}  // namespace
}  // namespace test
