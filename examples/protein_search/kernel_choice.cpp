#include <protein_search/search.hpp>

#include <array>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <system_error>

namespace protein {
namespace {

namespace fs = std::filesystem;

/// The format's version is a file's second number. It is 1 or 2 for a kernel that takes a slice.
bool is_of_edited_kernel(fs::path file) {
  // A save that was cut off between its renames leaves only this.
  if (!fs::exists(file)) file += ".new";
  std::array<std::uint64_t, 2> head{};
  std::ifstream(file, std::ios::binary).read(reinterpret_cast<char*>(head.data()), sizeof head);
  return head[1] == 1 || head[1] == 2;
}

}  // namespace

launch_mode mode_for(const fs::path& checkpoint) {
  bool is_edited = !checkpoint.empty() && is_of_edited_kernel(checkpoint);
  // That of a shared search is a folder.
  std::error_code no_folder;
  for (const fs::directory_entry& entry : fs::directory_iterator(checkpoint, no_folder)) {
    is_edited = is_edited || is_of_edited_kernel(fs::path(entry.path()).replace_extension());
  }
  return is_edited ? launch_mode::edited : launch_mode::sliced;
}

}  // namespace protein
