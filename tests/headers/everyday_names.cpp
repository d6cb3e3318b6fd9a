// Names that a program may give to its own things, before the library and after it. None may
// become ambiguous through a standard header, or hide a function that the library calls.

int hash_value, exists, is_directory, is_regular_file, file_size, create_directory, status;

#ifdef _WIN32
struct VirtualQuery {};   // NOLINT(readability-identifier-naming): Windows has this name too
int GetCurrentProcess();  // NOLINT(readability-identifier-naming): and this one
#endif

#include <chunked/chunked.hpp>
#ifndef _WIN32
#include <chunked/for_each.cuh>
#include <chunked/launch.cuh>
#endif

using namespace std;

int launch, async, future, promise, list, queue, stack, set, complex, any, regex, barrier;
int forward_list, deque, bitset, variant, unordered_set, shared_mutex;

int sum_of_names() {
  return launch + async + future + promise + list + queue + stack + set + complex + any + regex +
         barrier + forward_list + deque + bitset + variant + unordered_set + shared_mutex;
}

void keep_one(chunked::checkpoint& file) { file.keep(&status, 1); }
