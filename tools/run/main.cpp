// The command. It names the library in LD_PRELOAD and becomes the program, which so keeps its
// process id, its signals and its exit status.
//
// The library is made of the folders beside this file. It uses the engine, and nothing in the
// engine uses it.
//
// - hooks/ takes the place of the driver's functions that load, unload and launch, of the
//   compilers' functions, and of sigaction. A program gets a hook by linking, by dlsym or by
//   cuGetProcAddress.
// - code/ keeps what each module was loaded from, and the PTX of each cubin that the process
//   compiles.
// - launches/ decides whether a launch becomes a job, or runs whole, which is as the program has
//   made it. launch_router.hpp has that decision.
// - watching/ has up to three threads. One follows jobs and timed launches to their end, one checks
//   --limit, and one cancels after SIGINT.
// - system/ finds the real driver, and turns the engine's calls of the runtime into calls of that.
//
// The library links no CUDA, and its C++ library is static and hidden. So it brings nothing into
// the process that could displace the program's own.

#include "command_line.hpp"
#include "settings.hpp"
#include "system/process.hpp"

#include <chunked/detail/job/job_settings.hpp>

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <filesystem>
#include <stdexcept>
#include <string>

namespace {

namespace fs = std::filesystem;

/// At the same place relative to the command, wherever the two are moved to.
fs::path find_library() {
  const fs::path library =
      (fs::read_symlink("/proc/self/exe").parent_path() / CHUNKED_RUN_LIBRARY).lexically_normal();
  if (fs::exists(library)) return library;
  throw std::runtime_error(library.string() +
                           " is missing. Move the command only with the rest of its installation, "
                           "or make a symbolic link to it.");
}

void append(const char* variable, const std::string& item) {
  const std::string before = chunked::detail::environment_variable(variable);
  setenv(variable, (before.empty() ? item : before + ':' + item).c_str(), 1);
}

void preload(const fs::path& library) {
  if (library.string().find_first_of(":;") != std::string::npos) {
    throw std::runtime_error("the loader cannot be given " + library.string() +
                             ", whose path has a colon or a semicolon. Move the installation.");
  }
  // LD_PRELOAD is split at spaces too, and LD_LIBRARY_PATH is not.
  const bool has_space = library.string().find(' ') != std::string::npos;
  if (has_space) append("LD_LIBRARY_PATH", library.parent_path());
  append("LD_PRELOAD", has_space ? library.filename() : library);
}

void prepare_environment(chunked_run::settings given) {
  given.budget = chunked::detail::resolve_budget(given.budget);
  given.stress = chunked::detail::resolve_stress(given.stress);
  setenv(chunked_run::settings_variable, to_text(given).c_str(), 1);
  preload(find_library());
  // Otherwise CuPy keeps only machine code in its cache on disk.
  setenv("CUPY_COMPILE_WITH_PTX", "1", 0);
  // Otherwise a program that is built with AddressSanitizer refuses any preloaded library.
  append("ASAN_OPTIONS", "verify_asan_link_order=0");
}

}  // namespace

int main(int count, char** arguments) try {
  const auto [given, program] = chunked_run::command_line::parse(count, arguments);
  prepare_environment(given);
  execvp(program[0], program);
  const int cause = errno;
  static_cast<void>(
      std::fprintf(stderr, "chunked-run: cannot run %s: %s.\n", program[0], std::strerror(cause)));
  return cause == ENOENT ? chunked_run::status_not_found : chunked_run::status_cannot_execute;
} catch (const std::exception& failure) {
  static_cast<void>(
      std::fprintf(stderr, "chunked-run: %s\n", chunked_run::message_of(failure).c_str()));
  return chunked_run::status_own_failure;
}
