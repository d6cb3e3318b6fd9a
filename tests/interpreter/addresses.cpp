// Finds the memory behind an address, and checks the access.
#include <interpreter/threads.hpp>

namespace test::interpreter {
namespace {

[[noreturn]] void refuse_access(const char* problem, const char* space, word address,
                                std::size_t bytes) {
  fail(std::string(problem) + " access of " + std::to_string(bytes) + " bytes at " + space +
       " address " + to_hex(address));
}

/// An area of memory, and the address of its first byte.
struct area {
  const char* name;
  std::byte* data;
  std::size_t bytes;
  word start;
};

std::byte* within(const area& searched, word address, std::size_t bytes) {
  const word offset = address - searched.start;
  if (offset > searched.bytes || bytes > searched.bytes - offset) {
    refuse_access("out-of-bounds", searched.name, address, bytes);
  }
  return searched.data + offset;
}

area shared_area(thread& self, word window) {
  std::vector<std::byte>& shared = self.its_block->shared;
  return {"shared", shared.data(), shared.size(), window + shared_start};
}

area local_area(thread& self, word window) {
  return {"local", self.local.data(), self.local.size(), window + local_start};
}

area parameter_area(thread& self, word window) {
  std::vector<std::byte>& parameters = self.launch->parameters;
  return {"parameter", parameters.data(), parameters.size(), window + kernel_parameter_start};
}

std::byte* locate_global(thread& self, word address, std::size_t bytes, bool writes) {
  const device_memory::region* const found = self.launch->target.memory.find(address);
  if (found == nullptr) refuse_access("out-of-bounds", "global", address, bytes);
  // A device lets any kernel write a constant at its global address, but only this one should.
  if (writes && found->use == memory_use::constants &&
      self.launch->request.kernel->name != "chunked_copy_constants")
    refuse_access("writing", "constant", address, bytes);
  return within({"global", found->data, found->bytes, address_of(found->data)}, address, bytes);
}

std::byte* locate_generic(thread& self, word address, std::size_t bytes, bool writes) {
  const word window = address & ~low_bits(48);
  if (window == shared_window) return within(shared_area(self, window), address, bytes);
  if (window == local_window) return within(local_area(self, window), address, bytes);
  if (window != parameter_window) return locate_global(self, address, bytes, writes);
  if (writes) refuse_access("writing", "parameter", address, bytes);
  return within(parameter_area(self, self.launch->generic_parameters), address, bytes);
}

}  // namespace

// The parameters of a device function are in its frame.
std::byte* locate_parameter(thread& self, word address, std::size_t bytes) {
  return within(address < kernel_parameter_start ? local_area(self, 0) : parameter_area(self, 0),
                address, bytes);
}

std::byte* locate(thread& self, state_space space, word address, std::size_t bytes, bool writes) {
  if ((address & (bytes - 1)) != 0) refuse_access("misaligned", "the", address, bytes);
  // Only generic and global addresses have more than 32 bits.
  const word narrow = address & low_bits(32);
  const program& owner = *self.code->owner;
  switch (space) {
    case state_space::global:
      return locate_global(self, address, bytes, writes);
    case state_space::shared:
      return within(shared_area(self, 0), narrow, bytes);
    case state_space::local:
      return within(local_area(self, 0), narrow, bytes);
    case state_space::constant:
      if (writes) refuse_access("writing", "constant", narrow, bytes);
      return within({"constant", owner.constants, owner.constant_bytes, constant_start}, narrow,
                    bytes);
    case state_space::parameter:
      if (writes && narrow >= kernel_parameter_start)
        refuse_access("writing", "parameter", narrow, bytes);
      return locate_parameter(self, narrow, bytes);
    default:
      return locate_generic(self, address, bytes, writes);
  }
}

}  // namespace test::interpreter
