#pragma once

#include "code/compiled_code.hpp"
#include "code/image_formats.hpp"
#include "system/process.hpp"
#include "system/symbols.hpp"

#include <chunked/detail/fatbin/cubin.hpp>
#include <chunked/detail/fatbin/kernel_search.hpp>
#include <chunked/detail/fatbin/ptx_words.hpp>
#include <chunked/detail/fatbin/source_file.hpp>
#include <chunked/detail/ptx/runtime/protocol.hpp>

#include <algorithm>
#include <cstdlib>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace chunked_run {

/// What a module or a library was loaded from. It keeps what leads to its kernels' PTX.
///
/// Throughout the launcher, a reason for not slicing a kernel is a clause that can follow "because"
/// in a message, such as "it has no PTX".
class code_image {
 public:
  /// @param caller The code that has had the driver load it.
  /// @param options What the driver was given for it, as options of ptxas.
  code_image(const void* image, const void* caller, const std::string& options) {
    const loaded_file loader = file_at(caller);
    for (const loaded_file& file : {loader, file_at(image)}) {
      if (is_nvidias_library(file)) reason_ = "it is from NVIDIA's " + std::string(file.name());
    }
    if (!reason_.empty()) return;
    switch (format_of(image)) {
      case image_format::wrapper:
        fat_binary_ = unwrap(image);
        // The runtime unloads the module of a library's own code before that library goes.
        if (file_at(fat_binary_.code.data()).path == nullptr) copy_fat_binary();
        break;
      case image_format::fat_binary:
        fat_binary_.code = fat_binary_at(image);
        copy_fat_binary();
        break;
      case image_format::cubin:
        read_cubin(cubin_at(image), loader);
        break;
      case image_format::text:
        source_ =
            std::make_shared<ptx_source>(ptx_source{{static_cast<const char*>(image)}, options});
        break;
    }
    if (!fat_binary_.code.empty() && !options.empty())
      reason_ = "it is from a fat binary that was loaded with the options" + options;
  }

  code_image(const code_image&) = delete;
  code_image& operator=(const code_image&) = delete;
  ~code_image() = default;

  /// Why the image has no PTX to slice. Empty if there may be PTX for the code that was built for
  /// these architectures. Most kernels of a large library have none, so the answer is kept.
  [[nodiscard]] std::string why_without_ptx(fatbin::architectures built_for) const {
    if (!reason_.empty() || source_ || !fat_binary_.linked_files.empty()) return reason_;
    const std::scoped_lock lock(mutex_);
    const std::pair key(built_for.ptx, built_for.binary);
    if (missing_.count(key) == 0)
      missing_.emplace(key, fatbin::source_file<>(fat_binary_.code).choose_ptx(built_for).missing);
    if (missing_[key].empty()) return {};
    const std::string target = "compute_" + missing_[key];
    return "it has no PTX (a build with -gencode arch=" + target + ",code=" + target + " has)";
  }

  /// As module_api::sources_of().
  [[nodiscard]] std::vector<ptx_source> sources_of(const fatbin::running_kernel& kernel) const {
    std::vector<ptx_source> sources = source_
                                          ? std::vector{with_kernel_first(*source_, kernel.name)}
                                          : fatbin::kernel_search<>(kernel).run({fat_binary_});
    if (sources[0].units[0].find(chunked::detail::ptx::closing_kernel_name) != std::string::npos)
      throw std::runtime_error("the program slices it itself");
    return sources;
  }

 private:
  void copy_fat_binary() {
    fat_binary_.code = copies_.emplace_back(fat_binary_.code);
    for (std::string_view& file : fat_binary_.linked_files) file = copies_.emplace_back(file);
  }

  void read_cubin(std::string_view bytes, const loaded_file& loader) {
    source_ = the<compiled_code>().find(bytes);
    if (source_) return;
    const fatbin::cubin<> code(bytes);
    ptx_source kept{{code.ptx()}, std::string(code.ptxas_options())};
    if (kept.units[0].empty()) {
      reason_ = "it was loaded as machine code, with no PTX";
    } else if (kept.ptxas_options.empty() && fatbin::has_fusable_multiply(kept.units[0]) &&
               !has_tritons_options(loader)) {
      reason_ = "its machine code does not say how ptxas was told to round";
    } else {
      source_ = std::make_shared<ptx_source>(std::move(kept));
    }
  }

  /// Triton's ptxas may be too old to note its options. Triton leaves those about rounding as they
  /// are, except for a kernel whose PTX says the same.
  static bool has_tritons_options(const loaded_file& loader) {
    return fatbin::begins_with(loader.name(), "cuda_utils.") &&
           std::getenv("DISABLE_PTXAS_OPT") == nullptr && std::getenv("PTXAS_OPTIONS") == nullptr;
  }

  static ptx_source with_kernel_first(ptx_source source, const std::string& name) {
    const auto has_kernel = [&](const std::string& unit) {
      fatbin::function_list functions;
      fatbin::add_ptx_functions(unit, functions);
      return fatbin::defines(functions, name, fatbin::function_kind::kernel);
    };
    auto& units = source.units;
    const auto found = std::find_if(units.begin(), units.end(), has_kernel);
    if (found == units.end()) throw std::runtime_error("it is not in the PTX of its module");
    std::rotate(units.begin(), found, found + 1);
    return source;
  }

  // It has a reason, a source or a fat binary.
  std::string reason_;
  std::shared_ptr<const ptx_source> source_;
  std::list<std::string> copies_;
  fatbin::module_image fat_binary_;

  mutable std::mutex mutex_;
  mutable std::map<std::pair<unsigned, unsigned>, std::string> missing_;
};

}  // namespace chunked_run
