#pragma once

// Every header of another party that the library includes. Each adds to its users' compile time.
//
// In header-only mode, the host pass gets them with the engine, and the device pass from here. Both
// must have the same, since both parse all of the user's code, which may use them or test their
// macros.
//
// A header that declares an everyday name, such as <future> or <list>, would break programs that
// have `using namespace std`. tests/headers/everyday_names.cpp has such names.

#include <chunked/detail/nvtx.hpp>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <charconv>
#include <chrono>
#include <cinttypes>
#include <climits>
#include <cmath>
#include <condition_variable>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <filesystem>
#include <fstream>
#include <functional>
#include <initializer_list>
#include <istream>
#include <limits>
#include <map>
#include <memory>
#include <mutex>
#include <new>
#include <numeric>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>
#include <thread>
#include <tuple>
#include <type_traits>
#include <typeinfo>
#include <utility>
#include <vector>

#if __has_include(<cxxabi.h>)
#include <cxxabi.h>
#endif

#ifdef _WIN32
#include <io.h>
#include <share.h>
#else
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>
#endif
