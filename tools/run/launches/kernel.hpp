#pragma once

#include "code/code_image.hpp"
#include "launches/kernel_code.hpp"
#include "launches/launch_history.hpp"
#include "launches/parameter_list.hpp"
#include "system/driver.hpp"
#include "system/process.hpp"
#include "watching/accounts.hpp"

#include <chunked/detail/cuda/cuda_api.hpp>
#include <chunked/detail/platform/symbol.hpp>

#include <cuda.h>

#include <regex.h>

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

namespace chunked_run {

/// The function in the current context for a handle that a launch names, or null.
inline CUfunction function_for(CUfunction handle, bool is_of_library) {
  CUmodule home = nullptr;
  if (!is_of_library && CHUNKED_RUN_DRIVER(cuFuncGetModule)(&home, handle) == CUDA_SUCCESS)
    return handle;
  CUfunction function = nullptr;
  const CUresult status =
      CHUNKED_RUN_DRIVER(cuKernelGetFunction)(&function, reinterpret_cast<CUkernel>(handle));
  return status == CUDA_SUCCESS ? function : nullptr;
}

/// What a handle stands for: a CUfunction of one context, or a CUkernel of all.
class kernel {
 public:
  /// @param function Its function in the current context.
  /// @param from Null if the launcher has not seen it loaded. Then it may miss the unload too, so
  /// it does not read the kernel's arguments.
  kernel(CUfunction function, std::shared_ptr<const code_image> from)
      : image(std::move(from)),
        account(the<accounts>().of(name_of(function))),
        parameters(image ? parameter_list(function) : parameter_list()),
        history(parameters),
        is_chosen(matches_only(account.name)),
        why_left_alone(find_reason()) {}

  /// For the current context. Null if the kernel cannot be loaded there.
  std::shared_ptr<kernel_code> code_in(detail::context_id context, CUfunction handle) {
    std::unique_lock lock(mutex_);
    if (const auto found = code_.find(context); found != code_.end()) return found->second;
    lock.unlock();
    CUfunction function = function_for(handle, false);
    if (function == nullptr) return nullptr;
    auto made = std::make_shared<kernel_code>(function, image);
    lock.lock();
    return code_.try_emplace(context, made).first->second;
  }

  /// The caller drops the result outside any lock, since that may unload modules.
  std::shared_ptr<kernel_code> forget(detail::context_id context) {
    const std::scoped_lock lock(mutex_);
    auto gone = code_.extract(context);
    return gone.empty() ? nullptr : std::move(gone.mapped());
  }

  const std::shared_ptr<const code_image> image;
  kernel_account& account;
  const parameter_list parameters;
  launch_history history;
  const bool is_chosen;  ///< By --only.
  /// Why it is never sliced, if that is known without reading its PTX. Otherwise empty.
  const std::string why_left_alone;

 private:
  static std::string name_of(CUfunction function) {
    const char* name = "a kernel";
    CHUNKED_RUN_DRIVER(cuFuncGetName)(&name, function);
    return detail::source_name({name});
  }

  static bool matches_only(const std::string& name) {
    if (the_settings().only.empty()) return true;
    static const regex_t* const pattern = [] {
      auto* const made = new regex_t;
      return regcomp(made, the_settings().only.c_str(), pattern_flags) == 0 ? made : nullptr;
    }();
    return pattern != nullptr && regexec(pattern, name.c_str(), 0, nullptr, 0) == 0;
  }

  [[nodiscard]] std::string find_reason() const {
    if (!is_chosen) return "it does not match --only";
    if (!image) return "it was loaded in a way that chunked-run does not see";
    if (!parameters.is_complete()) return "the driver does not tell its parameters";
    if (account.name.find("chunked::") != std::string::npos) return "the program slices it itself";
    return {};
  }

  std::mutex mutex_;
  std::map<detail::context_id, std::shared_ptr<kernel_code>> code_;
};

}  // namespace chunked_run
