#pragma once

#include "code/image_formats.hpp"
#include "system/process.hpp"

#include <chunked/detail/entry/ptx_source.hpp>
#include <chunked/detail/fatbin/cubin.hpp>
#include <chunked/detail/xxh64.hpp>

#include <pthread.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace chunked_run {

using chunked::detail::ptx_source;

/// What a program has given to a linker, be that the driver's or nvJitLink.
struct link_inputs {
  struct input {
    int kind;  ///< As the linker numbers it.
    std::string bytes;
  };

  std::vector<std::string> options;
  std::vector<input> inputs;
};

/// Knows the PTX of each cubin that the process has compiled or linked, and the links under way.
class compiled_code {
 public:
  /// A process may compile, fork, and then start CUDA in the child.
  compiled_code() {
    const auto unlock = [] { the<compiled_code>().mutex_.unlock(); };
    pthread_atfork([] { the<compiled_code>().mutex_.lock(); }, unlock, unlock);
  }

  /// The options of ptxas that the cubin notes, as from CUDA 13, take the place of those of
  /// `source`.
  void add(const void* cubin, ptx_source source) {
    if (format_of(cubin) != image_format::cubin) return;
    const fingerprint key = fingerprint_of(cubin_at(cubin));
    if (const auto noted = fatbin::cubin<>(cubin_at(cubin)).ptxas_options(); !noted.empty())
      source.ptxas_options = noted;
    auto kept = std::make_shared<const ptx_source>(std::move(source));
    const std::scoped_lock lock(mutex_);
    sources_[key] = std::move(kept);
  }

  /// The PTX of a cubin, or null if this process has not compiled it.
  std::shared_ptr<const ptx_source> find(std::string_view cubin) {
    const fingerprint key = fingerprint_of(cubin);
    const std::scoped_lock lock(mutex_);
    const auto found = sources_.find(key);
    return found != sources_.end() ? found->second : nullptr;
  }

  void begin_link(const void* linker, std::vector<std::string> options) {
    const std::scoped_lock lock(mutex_);
    links_[linker] = {std::move(options), {}};
  }

  /// If `change` throws, the link is forgotten, so that none is on record with an input missing.
  template <class Change>
  void change_link(const void* linker, const Change& change) {
    const std::scoped_lock lock(mutex_);
    auto link = links_.extract(linker);
    if (link.empty()) return;
    change(link.mapped());
    links_.insert(std::move(link));
  }

  /// It has no inputs if the link is not on record.
  link_inputs end_link(const void* linker) {
    const std::scoped_lock lock(mutex_);
    auto link = links_.extract(linker);
    return link.empty() ? link_inputs{} : std::move(link.mapped());
  }

 private:
  using fingerprint = std::pair<std::size_t, std::uint64_t>;

  static fingerprint fingerprint_of(std::string_view cubin) {
    chunked::detail::xxh64 hash;
    hash.add(cubin.data(), cubin.size());
    return {cubin.size(), hash.digest()};
  }

  std::mutex mutex_;
  std::map<fingerprint, std::shared_ptr<const ptx_source>> sources_;
  std::map<const void*, link_inputs> links_;
};

}  // namespace chunked_run
