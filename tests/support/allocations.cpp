// Replaces operator new for the whole test program.

#include <support/allocations.hpp>

#include <cstdlib>
#include <new>

namespace {

thread_local unsigned allocations = 0;

}  // namespace

unsigned test::count_allocations() { return allocations; }

void* operator new(std::size_t bytes) {
  ++allocations;
  void* const memory = std::malloc(bytes != 0 ? bytes : 1);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }
