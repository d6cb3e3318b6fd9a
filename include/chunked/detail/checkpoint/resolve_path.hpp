#pragma once

#include <chunked/detail/platform/file_operations.hpp>
#include <chunked/error.hpp>

#include <filesystem>
#include <system_error>

namespace chunked::detail {

inline error unusable_path(const std::filesystem::path& path, const std::system_error& problem) {
  return {failure::checkpoint, "cannot read or write the checkpoint " + to_text(path) + ": " +
                                   problem.code().message() +
                                   ". Give it a path in a folder that exists, that may be "
                                   "written, and that has room."};
}

/// One name for a file however the user spells it, which also outlasts a change of directory.
inline std::filesystem::path resolve_path(const std::filesystem::path& given) {
  try {
    return std::filesystem::weakly_canonical(std::filesystem::absolute(given));
  } catch (const std::system_error& problem) {
    throw unusable_path(given, problem);
  }
}

}  // namespace chunked::detail
