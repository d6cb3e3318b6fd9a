#include <interpreter/parse_module.hpp>
#include <interpreter/program.hpp>

#include <algorithm>
#include <unordered_map>

namespace test::interpreter {
namespace {

std::vector<const function*> possible_callees(const function& caller) {
  std::vector<const function*> found = caller.callees;
  if (!caller.calls_indirectly) return found;
  for (const auto& each : caller.owner->functions) {
    if (each->address_is_taken && !each->is_kernel) found.push_back(each.get());
  }
  return found;
}

/// Each function that a kernel can reach, with the local bytes of the deepest chain of calls from
/// it. A recursive call adds nothing.
std::unordered_map<const function*, std::size_t> stack_sizes(const function& kernel) {
  std::unordered_map<const function*, std::size_t> sizes{{&kernel, 0}};
  std::vector<const function*> path{&kernel};
  while (!path.empty()) {
    const function* const caller = path.back();
    std::size_t deepest = 0;
    for (const function* callee : possible_callees(*caller)) {
      const auto [entry, is_new] = sizes.emplace(callee, 0);
      deepest = std::max(deepest, entry->second);
      if (!is_new) continue;
      path.push_back(callee);
      break;
    }
    if (path.back() != caller) continue;
    sizes[caller] = caller->local_bytes + deepest;
    path.pop_back();
  }
  return sizes;
}

/// Only the shared variables that a kernel can reach take room, and dynamic ones come last.
void lay_out(function& kernel) {
  const std::vector<shared_variable>& variables = kernel.owner->shared_variables;
  std::vector<word>& addresses = kernel.shared_addresses;
  addresses.resize(variables.size());
  for (const auto& [reached, stack_bytes] : stack_sizes(kernel)) {
    if (reached == &kernel) kernel.stack_bytes = stack_bytes;
    for (const preset& each : reached->presets) {
      if (each.from == origin::shared_variable) addresses[each.variable] = shared_start;
    }
  }
  word end = shared_start;
  for (const bool dynamic : {false, true}) {
    for (std::size_t i = 0; i < variables.size(); ++i) {
      if (addresses[i] == 0 || variables[i].is_dynamic != dynamic) continue;
      addresses[i] = round_up(end, variables[i].alignment);
      end = addresses[i] + variables[i].bytes;
    }
  }
  for (std::size_t i = 0; i < variables.size(); ++i) {
    if (variables[i].is_dynamic) addresses[i] = end;
  }
  kernel.static_shared_bytes = end - shared_start;
}

}  // namespace

program::program(std::string_view text, device_memory& device, unsigned number) : memory(device) {
  try {
    parse_module(text, number, *this);
  } catch (...) {
    release_variables();
    throw;
  }
  for (const auto& each : functions) {
    if (each->is_kernel) lay_out(*each);
  }
}

program::~program() { release_variables(); }

const function* program::function_at(word address) const {
  for (const auto& each : functions) {
    if (each->address == address) return each.get();
  }
  return nullptr;
}

void program::release_variables() noexcept {
  for (const module_variable& each : variables) {
    memory.release(address_of(each.data), memory_use::variable);
  }
  memory.release(address_of(constants), memory_use::constants);
}

}  // namespace test::interpreter
