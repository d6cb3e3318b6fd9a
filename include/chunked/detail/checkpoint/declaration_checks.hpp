#pragma once

#include <chunked/detail/config.hpp>
#include <chunked/detail/entry/declared_buffers.hpp>
#include <chunked/detail/entry/job_call.hpp>
#include <chunked/detail/job/job_memory.hpp>
#include <chunked/detail/platform/host_memory.hpp>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <vector>

// Signs that a checkpoint declares other memory than its job uses. None of them is proof.

namespace chunked::detail {

struct job_objects {
  std::vector<job_object> all;
  bool are_arguments{};        ///< Of a kernel. If not, there is at most the job's function.
  bool has_saved_variables{};  ///< They need no declaration.
};

inline bool holds_undeclared_address(const job_object& object, const declared_buffers& declared,
                                     job_memory& memory) {
  const auto is_unknown = [&](const void* address) {
    const auto number = reinterpret_cast<std::uintptr_t>(address);
    return number >> 16 != 0 && number >> 57 == 0 && !declared.holds(address);
  };
  for (std::size_t at = 0; at < object.bytes; at += sizeof(void*)) {
    const void* address = nullptr;
    std::memcpy(static_cast<void*>(&address), static_cast<const std::byte*>(object.data) + at,
                sizeof address);
    if (!is_unknown(address)) continue;
    if (memory.belongs_to_cuda(address)) return true;
    if (!object.runs_on_host || reinterpret_cast<std::uintptr_t>(address) % sizeof address != 0) {
      continue;
    }
    const void* const variable = read_pointer(address).value_or(nullptr);
    if (is_unknown(variable) && memory.belongs_to_cuda(variable)) return true;
  }
  return false;
}

/// Sentences for a warning, or none.
CHUNKED_DETAIL_COLD inline std::optional<std::string> find_declaration_problems(
    const declared_buffers& declared, job_memory& memory, const job_objects& objects) {
  std::optional<std::string> text;
  const auto add = [&](const std::string& problem) {
    text = text ? *text + " Also, " + problem : problem;
  };
  if (declared.with_role(buffer_role::kept).empty() && !objects.has_saved_variables) {
    add("the checkpoint keeps no memory, so a restart would skip the finished work and lack its "
        "results. Declare what the job writes with keep(), or if that is nothing, call keep() with "
        "a count of 0.");
  }
  for (std::size_t i = 0; i < objects.all.size(); ++i) {
    if (!holds_undeclared_address(objects.all[i], declared, memory)) continue;
    add((objects.are_arguments ? "the kernel's argument " + std::to_string(i + 1)
                               : "the job's function") +
        " holds the address of device, managed or pinned memory that options.checkpoint does not "
        "declare. A restart would lose what the job writes there. Declare it with keep(); or with "
        "input() if it is only read, or ignore() if it is scratch.");
  }
  if (const std::size_t count = declared.count_left_over(); count != 0) {
    add("the checkpoint still holds " + std::to_string(count) +
        " of the buffers that were declared for an earlier path, and that may have been freed. "
        "Start afresh with options.checkpoint = {path}, or declare them again if they are meant.");
  }
  return text;
}

}  // namespace chunked::detail
