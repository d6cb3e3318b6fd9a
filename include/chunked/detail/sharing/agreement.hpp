#pragma once

#include <chunked/detail/config.hpp>
#include <chunked/detail/index_range.hpp>
#include <chunked/detail/job/facts.hpp>
#include <chunked/detail/sharing/messages.hpp>
#include <chunked/error.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <numeric>
#include <string>
#include <vector>

// What each participant concludes from the start messages of all. They all conclude the same.

namespace chunked::detail {

CHUNKED_DETAIL_COLD inline void check_shapes(const std::vector<start_message>& all) {
  const facts& first = all.front().shape;
  for (std::size_t i = 1; i < all.size(); ++i) {
    const facts& other = all[i].shape;
    const auto [one, two] = std::mismatch(
        first.begin(), first.end(), other.begin(), other.end(),
        [](const fact& a, const fact& b) { return a.name == b.name && a.value == b.value; });
    if (one == first.end() || two == other.end()) continue;
    throw error(failure::misuse, "the participants disagree on the job: the " + one->name + " is " +
                                     one->value + " for participant 0 and " + two->value +
                                     " for participant " + std::to_string(i) +
                                     ". Each must start the whole job, in the same shape.");
  }
}

CHUNKED_DETAIL_COLD inline void check_all_files_are_read(const std::vector<start_message>& all) {
  const auto refuse = [](const std::string& reason) {
    throw error(failure::checkpoint,
                reason + ". Nothing has been changed. Restart with the participants and paths " +
                    "that wrote the checkpoint, or remove its folder to start afresh.");
  };
  for (const start_message& one : all) {
    if (one.files.participants <= all.size()) continue;
    refuse("the checkpoint was written by " + std::to_string(one.files.participants) +
           " participants, and " + std::to_string(all.size()) + " would leave files of it unread");
  }
  for (std::size_t i = 0; i < all.size(); ++i) {
    for (const index_range& owners : all[i].files.owners) {
      for (std::uint64_t owner = owners.begin; owner < owners.end; ++owner) {
        if (owner < all.size() && all[owner].files.participants != 0) continue;
        refuse("the checkpoint of participant " + std::to_string(i) + " holds a file of " +
               "participant " + std::to_string(owner) + ", which would be left unread: " +
               (owner < all.size() ? "that participant has another path, or another disk"
                                   : "there are only " + std::to_string(all.size())));
      }
    }
  }
}

struct restart_plan {
  std::vector<bool> restores;          ///< For each participant.
  std::vector<index_range> uncovered;  ///< Ascending and apart.
  double done{};                       ///< In units.
};

/// Files from both sides of a restart can cover the same work, whose results the merge would count
/// twice. Buffers cannot be restored in part, so the file that covers less is set aside whole.
inline restart_plan plan_restart(const std::vector<start_message>& all, std::uint64_t units) {
  std::vector<std::uint64_t> sizes;
  sizes.reserve(all.size());
  for (const start_message& one : all) sizes.push_back(total_size(one.files.covered));
  std::vector<std::size_t> order(all.size());
  std::iota(order.begin(), order.end(), std::size_t{0});
  std::sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) {
    return sizes[a] != sizes[b] ? sizes[a] > sizes[b] : a < b;
  });

  restart_plan plan{std::vector<bool>(all.size()), {}, 0};
  std::map<std::uint64_t, std::uint64_t> begin_by_end;
  const auto is_covered = [&](const index_range& range) {
    const auto next = begin_by_end.upper_bound(range.begin);
    return next != begin_by_end.end() && next->second < range.end;
  };
  for (const std::size_t i : order) {
    const found_files& files = all[i].files;
    if (files.participants == 0) continue;
    if (std::any_of(files.covered.begin(), files.covered.end(), is_covered)) continue;
    for (const index_range& range : files.covered) begin_by_end.emplace(range.end, range.begin);
    plan.restores[i] = true;
    plan.done += files.done;
  }
  std::uint64_t next = 0;
  for (const auto& [end, begin] : begin_by_end) {
    append_range(plan.uncovered, {next, begin});
    next = end;
  }
  append_range(plan.uncovered, {next, units});
  return plan;
}

}  // namespace chunked::detail
