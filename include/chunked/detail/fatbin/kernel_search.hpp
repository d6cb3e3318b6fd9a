#pragma once

#include <chunked/detail/config.hpp>
#include <chunked/detail/entry/ptx_source.hpp>
#include <chunked/detail/fatbin/bytes.hpp>
#include <chunked/detail/fatbin/function_list.hpp>
#include <chunked/detail/fatbin/ptx_words.hpp>
#include <chunked/detail/fatbin/ptxas_options.hpp>
#include <chunked/detail/fatbin/source_file.hpp>
#include <chunked/detail/fatbin/wrappers.hpp>
#include <chunked/detail/platform/loaded_binaries.hpp>
#include <chunked/detail/platform/symbol.hpp>
#include <chunked/error.hpp>

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

// Finds the PTX that a kernel was built from. A module is passed over only on evidence that it is
// not the running one. So one that cannot be read, or that has the kernel and no PTX, is an error
// even if another would serve.
namespace chunked::detail::fatbin {

/// What the driver says about the kernel.
struct running_kernel {
  std::string name;
  architectures built_for;
  /// All kernels of its module, itself included.
  std::vector<std::string> module_kernels;
};

template <class Lazy = void>
class kernel_search {
 public:
  explicit kernel_search(const running_kernel& kernel) : kernel_(kernel) {}

  /// Every source that the kernel may have, each once. Throws `misuse` rather than return none.
  [[nodiscard]] CHUNKED_DETAIL_COLD std::vector<ptx_source> run(
      const std::vector<module_image>& images) {
    for (const module_image& image : images) {
      if (image.linked_files.empty()) {
        search_file(source_file<Lazy>(image.code));
      } else {
        search_link(image);
      }
    }
    if (sources_.empty()) {
      refuse(
          " is in none of the fat binaries of the program or library that has its address. If "
          "it was loaded at run time, pass its PTX as a chunked::ptx_kernel.");
    }
    return sources_;
  }

 private:
  struct linked_file {
    function_list functions;
    ptx_choice ptx;
  };

  CHUNKED_DETAIL_COLD void search_file(const source_file<Lazy>& file) {
    if (!file.may_hold(kernel_.built_for)) return;
    function_list functions;
    file.add_functions(kernel_.built_for, functions);
    if (!has_kernel(functions) || !covers_module(functions) || has_other_kernels(functions)) return;
    const ptx_choice choice = file.choose_ptx(kernel_.built_for);
    if (choice.texts.empty()) refuse_without_ptx(choice.missing);
    for (const file_ptx& ptx : choice.texts) add({{ptx.text}, ptx.ptxas_options});
  }

  /// The linker drops unused kernels and adds those of the device runtime, so a module may have
  /// fewer than its files.
  CHUNKED_DETAIL_COLD void search_link(const module_image& image) {
    const architectures running = kernel_.built_for;
    const source_file<Lazy> result(image.code);
    // Without a cubin for the device, the driver has linked the files itself.
    const bool is_prelinked = result.may_hold(running);
    function_list functions;
    if (is_prelinked) {
      result.add_functions(running, functions);
    } else {
      for (const std::string_view bytes : image.linked_files) {
        source_file<Lazy>(bytes).add_functions(running, functions);
      }
    }
    if (!has_kernel(functions) || !covers_module(functions)) return;

    // The files may differ in their architectures, and the module reports only one.
    const bool is_as_linked = is_prelinked && result.linked_as(running.binary).ptx == running.ptx;
    std::vector<linked_file> files;
    files.reserve(image.linked_files.size());
    for (const std::string_view bytes : image.linked_files) {
      files.push_back(read_linked(source_file<Lazy>(bytes), is_as_linked));
    }
    bool is_found = false;
    for (const linked_file& file : files) {
      if (!has_kernel(file.functions)) continue;
      if (file.ptx.texts.empty()) refuse_without_ptx(file.ptx.missing);
      for (const file_ptx& ptx : file.ptx.texts) add(link(file, ptx, files));
      is_found = true;
    }
    if (!is_found) refuse_without_ptx(std::to_string(running.ptx));
  }

  [[nodiscard]] CHUNKED_DETAIL_COLD linked_file read_linked(const source_file<Lazy>& file,
                                                            bool is_as_linked) const {
    const architectures running = kernel_.built_for;
    linked_file read;
    file.add_functions(running, read.functions);
    const bool is_device_runtime =
        defines<Lazy>(read.functions, "__cudaCDP2GetParameterBuffer", function_kind::external);
    if (is_device_runtime) return {};
    if (file.has_link_time_code()) {
      refuse(
          " was built for link-time optimisation, so it does not run the code in its PTX. "
          "Build without -dlto (CMake: INTERPROCEDURAL_OPTIMIZATION), or give the kernel a "
          "slice parameter.");
    }
    architectures taken = file.linked_as(running.binary);
    if (taken.ptx == 0) taken.ptx = running.ptx;
    if (taken.ptx == running.ptx || is_as_linked) {
      read.ptx = file.choose_ptx(taken);
    } else {
      read.ptx.missing = std::to_string(taken.ptx);
    }
    return read;
  }

  /// Leaves out the files that have no single PTX, or are rounded by other options. A call of one
  /// of their functions then has no definition, which is plain to whoever links the units.
  [[nodiscard]] CHUNKED_DETAIL_COLD ptx_source link(const linked_file& first, const file_ptx& ptx,
                                                    const std::vector<linked_file>& files) const {
    const auto is_usable = [&](const linked_file& file) {
      return file.ptx.texts.size() == 1 &&
             fuses_multiplies<Lazy>(file.ptx.texts[0].ptxas_options) ==
                 fuses_multiplies<Lazy>(ptx.ptxas_options);
    };
    ptx_source source{{ptx.text}, ptx.ptxas_options};
    for (const linked_file& file : files) {
      if (&file != &first && is_usable(file)) source.units.push_back(file.ptx.texts[0].text);
    }
    function_list defined;
    for (const linked_file& file : files) {
      if (&file == &first || is_usable(file) || file.functions.empty()) continue;
      if (defined.empty()) {
        for (const std::string& unit : source.units) add_ptx_functions<Lazy>(unit, defined);
      }
      // An inline function would still have a definition, but maybe not the copy that the linker
      // has kept.
      for (const auto& [name, kind] : file.functions) {
        if (kind == function_kind::external && defines<Lazy>(defined, name, kind)) {
          refuse(" is linked with a file that has its own copy of " + source_name({name.c_str()}) +
                 ", and other architectures or options. Build all files of a device link with the "
                 "same flags, and with PTX.");
        }
      }
    }
    return source;
  }

  CHUNKED_DETAIL_COLD void add(const ptx_source& source) {
    function_list functions;
    add_ptx_functions<Lazy>(source.units[0], functions);
    if (!has_kernel(functions)) refuse_damaged<Lazy>("its cubin has the kernel, but not its PTX");
    for (const ptx_source& known : sources_) {
      if (known.units == source.units && known.ptxas_options == source.ptxas_options) return;
    }
    sources_.push_back(source);
  }

  [[nodiscard]] bool has_kernel(const function_list& functions) const {
    return defines<Lazy>(functions, kernel_.name, function_kind::kernel);
  }

  /// Whether these include all of the running module's, but for what ptxas and the driver add.
  [[nodiscard]] CHUNKED_DETAIL_COLD bool covers_module(const function_list& functions) const {
    bool covers = true;
    for (const std::string& name : kernel_.module_kernels) {
      covers &= functions.count(name) != 0 || begins_with(name, "__cuda") || begins_with(name, "$");
    }
    return covers;
  }

  [[nodiscard]] CHUNKED_DETAIL_COLD bool has_other_kernels(function_list functions) const {
    for (const std::string& name : kernel_.module_kernels) functions.erase(name);
    bool has = false;
    for (const auto& [name, kind] : functions) has |= kind == function_kind::kernel;
    return has;
  }

  [[noreturn]] CHUNKED_DETAIL_COLD void refuse_without_ptx(const std::string& target) const {
    const std::string compute = "compute_" + target;
    refuse(" runs code that was built from " + compute +
           ", but a file that defines it has no PTX for that, and only PTX can be sliced with no "
           "edit. Add -gencode arch=" +
           compute + ",code=" + compute + " (CMake: " + target +
           "-virtual in CMAKE_CUDA_ARCHITECTURES; clang: --cuda-include-ptx=sm_" + target +
           ", without -fgpu-rdc), or give the kernel a slice parameter.");
  }

  [[noreturn]] CHUNKED_DETAIL_COLD void refuse(const std::string& cause_and_remedy) const {
    throw error(failure::misuse,
                "the kernel " + source_name({kernel_.name.c_str()}) + cause_and_remedy);
  }

  const running_kernel& kernel_;
  std::vector<ptx_source> sources_;
};

/// The sources of the kernel that has this address on the host. See kernel_search::run().
template <class Lazy = void>
CHUNKED_DETAIL_COLD std::vector<ptx_source> find_sources(const void* address,
                                                         const running_kernel& kernel) {
  return kernel_search<Lazy>(kernel).run(find_module_images(memory_of_binaries<Lazy>(address)));
}

}  // namespace chunked::detail::fatbin
