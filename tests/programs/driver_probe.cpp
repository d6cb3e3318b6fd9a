// Prints what the library finds in the CUDA driver. The fake runtime that it links has no look-ups.

#include <chunked/detail/cuda/driver_calls.hpp>

#include <cstdio>

int main() {
  namespace detail = chunked::detail;
  if (detail::find_in_driver<int (*)()>("cuNoSuchCall", 12000) != nullptr)
    std::puts("a false find");
  try {
    unsigned long long id = 0;
    detail::driver().get_context_id(nullptr, &id);
    std::printf("context %llu, %skernel names\n", id,
                detail::driver().get_function_name != nullptr ? "" : "no ");
  } catch (const chunked::error& problem) {
    std::puts(problem.kind() == chunked::failure::no_device ? "no device" : problem.what());
  }
}
