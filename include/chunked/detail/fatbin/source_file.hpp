#pragma once

#include <chunked/detail/config.hpp>
#include <chunked/detail/fatbin/bytes.hpp>
#include <chunked/detail/fatbin/cubin.hpp>
#include <chunked/detail/fatbin/entries.hpp>
#include <chunked/detail/fatbin/function_list.hpp>
#include <chunked/detail/fatbin/ptx_words.hpp>
#include <chunked/detail/fatbin/unpack.hpp>

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

namespace chunked::detail::fatbin {

/// What code was compiled for, as in cudaFuncAttributes' ptxVersion and binaryVersion.
struct architectures {
  unsigned ptx{};
  unsigned binary{};
};

struct file_ptx {
  std::string text;
  std::string ptxas_options;
};

struct ptx_choice {
  /// Several if it is not known which the driver took, as with cubins for sm_90 and sm_90a.
  std::vector<file_ptx> texts;
  /// If there is none: the architecture whose PTX is missing, as in "90a".
  std::string missing;
};

/// The fat binary of one source file, or the result of one device link.
template <class Lazy = void>
class source_file {
 public:
  explicit source_file(std::string_view bytes) : entries_(read_entries<Lazy>(bytes)) {}

  /// False if nothing in it can be code for these architectures. This decompresses nothing.
  [[nodiscard]] CHUNKED_DETAIL_COLD bool may_hold(architectures running) const {
    bool may = false;
    for (const entry& one : entries_) may |= relevance(one, running) > other_architecture;
    return may;
  }

  [[nodiscard]] CHUNKED_DETAIL_COLD bool has_link_time_code() const {
    bool has = false;
    for (const entry& one : entries_) has |= one.kind == entry_kind::link_time_code;
    return has;
  }

  /// Adds what it defines, by the entries that are most likely to be running.
  CHUNKED_DETAIL_COLD void add_functions(architectures running, function_list& functions) const {
    rank best = other_architecture;
    for (const entry& one : entries_) best = (std::max)(best, relevance(one, running));
    if (best == unknown_kind) refuse_damaged<Lazy>("an entry is neither a cubin nor PTX");
    std::string buffer;
    for (const entry& one : entries_) {
      if (relevance(one, running) != best) continue;
      const std::string_view bytes = unpack<Lazy>(one, buffer);
      if (one.kind == entry_kind::cubin) {
        cubin<Lazy>(bytes).add_functions(functions);
      } else {
        add_ptx_functions<Lazy>(bytes, functions);
      }
      if (best == other_architecture) break;
    }
  }

  /// What a device link for the architecture `binary` takes from it: the newest cubin that runs
  /// there, or else the newest such PTX. The result's `ptx` is 0 if that is not known.
  [[nodiscard]] CHUNKED_DETAIL_COLD architectures linked_as(unsigned binary) const {
    architectures taken;
    const entry* newest = nullptr;
    for (const entry& one : entries_) {
      if (one.architecture > binary) continue;
      if (one.kind == entry_kind::ptx) taken.ptx = (std::max)(taken.ptx, one.architecture);
      if (one.kind == entry_kind::cubin && one.architecture / 10 == binary / 10 &&
          one.architecture > taken.binary) {
        taken.binary = one.architecture;
        newest = &one;
      }
    }
    std::string buffer;
    if (newest != nullptr)
      taken.ptx = cubin<Lazy>(unpack<Lazy>(*newest, buffer)).ptx_architecture();
    return taken;
  }

  /// The PTX of the code for these architectures, be that a cubin or compiled by the driver.
  [[nodiscard]] CHUNKED_DETAIL_COLD ptx_choice choose_ptx(architectures running) const {
    ptx_choice choice;
    std::string buffer;
    for (const entry& one : entries_) {
      if (one.kind != entry_kind::cubin || one.architecture != running.binary) continue;
      const cubin<Lazy> code(unpack<Lazy>(one, buffer));
      const unsigned source = code.ptx_architecture();
      if (source != 0 && source != running.ptx) continue;

      const bool shares_features = one.features == feature_set::family
                                       ? one.architecture / 10 == running.ptx / 10
                                       : one.architecture == running.ptx;
      const feature_set features = shares_features ? one.features : feature_set::portable;
      if (add_ptx(running.ptx, features, code.ptxas_options(), choice)) {
        // A family's PTX may be the source of any cubin of that family.
        if (features != feature_set::family) {
          add_ptx(running.ptx, feature_set::family, code.ptxas_options(), choice);
        }
      } else if (!add_kept_ptx(one, code, choice)) {
        return {{}, architecture_name<Lazy>(running.ptx, features)};
      }
    }
    if (!choice.texts.empty()) return choice;

    add_ptx(running.ptx, feature_set::portable, {}, choice);
    add_ptx(running.ptx, feature_set::specific, {}, choice);
    add_ptx(running.ptx, feature_set::family, {}, choice);
    if (choice.texts.empty()) choice.missing = std::to_string(running.ptx);
    return choice;
  }

 private:
  enum rank { useless, other_architecture, unknown_kind, related_cubin, same_ptx, same_cubin };

  static rank relevance(const entry& one, architectures running) {
    switch (one.kind) {
      case entry_kind::cubin:
        if (one.architecture == running.binary) return same_cubin;
        return one.architecture / 10 == running.binary / 10 ? related_cubin : other_architecture;
      case entry_kind::ptx:
        return one.architecture == running.ptx ? same_ptx : other_architecture;
      case entry_kind::link_time_code:
        return useless;
    }
    return unknown_kind;
  }

  /// Returns whether there is such PTX. The options that a cubin notes go before the PTX's own,
  /// which lack --Ofast-compile, and all of clang's.
  CHUNKED_DETAIL_COLD bool add_ptx(unsigned architecture, feature_set features,
                                   std::string_view cubin_options, ptx_choice& choice) const {
    bool is_found = false;
    std::string buffer;
    for (const entry& one : entries_) {
      if (one.kind != entry_kind::ptx || one.architecture != architecture ||
          one.features != features) {
        continue;
      }
      choice.texts.push_back(
          {std::string(text_at<Lazy>(unpack<Lazy>(one, buffer), 0)),
           std::string(cubin_options.empty() ? one.ptxas_options : cubin_options)});
      is_found = true;
    }
    return is_found;
  }

  /// Adds the PTX that a cubin keeps, unless its rounding depends on options that are not known.
  CHUNKED_DETAIL_COLD bool add_kept_ptx(const entry& from, const cubin<Lazy>& code,
                                        ptx_choice& choice) const {
    file_ptx kept{code.ptx(), std::string(code.ptxas_options())};
    if (kept.text.empty()) return false;
    bool knows_options = !kept.ptxas_options.empty();
    for (const entry& one : entries_) {
      // nvcc gives every architecture the same.
      if (knows_options || one.kind != entry_kind::ptx) continue;
      kept.ptxas_options = one.ptxas_options;
      knows_options = true;
    }
    if (!knows_options && from.is_debug) {
      kept.ptxas_options = "-g";
    } else if (!knows_options && has_fusable_multiply<Lazy>(kept.text)) {
      return false;
    }
    choice.texts.push_back(kept);
    return true;
  }

  std::vector<entry> entries_;
};

}  // namespace chunked::detail::fatbin
