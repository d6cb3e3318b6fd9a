#pragma once

#include <chunked/detail/config.hpp>
#include <chunked/error.hpp>

#include <algorithm>
#include <mutex>
#include <vector>

CHUNKED_DETAIL_BEGIN_MODULE_LOCAL
namespace chunked::detail {

/// One job's sole right to save and restore some __device__ variables. With two, each would put
/// back its own old copy over what the other has written since.
template <class Lazy = void>
class variable_claim {
 public:
  variable_claim() = default;
  variable_claim(const variable_claim&) = delete;
  variable_claim& operator=(const variable_claim&) = delete;

  ~variable_claim() {
    const std::scoped_lock lock(of_process().mutex);
    std::vector<const void*>& all = of_process().claimed;
    for (const void* const one : own_) all.erase(std::find(all.begin(), all.end(), one));
  }

  void add(const void* variable, const std::string& name) {
    const std::scoped_lock lock(of_process().mutex);
    std::vector<const void*>& all = of_process().claimed;
    if (std::find(all.begin(), all.end(), variable) != all.end()) {
      throw error(failure::misuse,
                  "the kernel writes the variable " + name +
                      ", which the checkpoint of another running job saves too. Give each job a "
                      "device or a buffer of its own, or declare the variable with ignore().");
    }
    own_.reserve(own_.size() + 1);
    all.push_back(variable);
    own_.push_back(variable);
  }

 private:
  struct claims {
    std::mutex mutex;
    std::vector<const void*> claimed;
  };

  /// Never destroyed, so that a job may run from the destructor of a static object.
  static claims& of_process() {
    static auto* const instance = new claims;
    return *instance;
  }

  std::vector<const void*> own_;
};

}  // namespace chunked::detail
CHUNKED_DETAIL_END_MODULE_LOCAL
