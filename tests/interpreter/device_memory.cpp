#include <interpreter/device_memory.hpp>

#include <algorithm>
#include <new>

namespace test::interpreter {
namespace {

constexpr std::align_val_t region_alignment{256};
/// Keeps a short overrun of one region from landing in the next.
constexpr std::size_t gap_bytes = 256;

}  // namespace

device_memory::~device_memory() {
  end_loans();
  for (const region& each : regions_) ::operator delete(each.data, region_alignment);
}

std::byte* device_memory::allocate(std::size_t bytes, memory_use use) {
  auto* const data = static_cast<std::byte*>(::operator new(bytes + gap_bytes, region_alignment));
  garbage_.fill(data, bytes);
  regions_.insert(first_after(address_of(data)), {data, bytes, use});
  return data;
}

bool device_memory::release(word address, memory_use use) noexcept {
  auto found = first_after(address);
  if (found == regions_.begin()) return false;
  --found;
  if (address_of(found->data) != address || found->use != use) return false;
  ::operator delete(found->data, region_alignment);
  regions_.erase(found);
  return true;
}

void device_memory::lend(std::byte* data, std::size_t bytes) {
  if (find(address_of(data)) != nullptr) return;
  regions_.insert(first_after(address_of(data)), {data, bytes, memory_use::lent});
}

void device_memory::end_loans() {
  const auto is_lent = [](const region& each) { return each.use == memory_use::lent; };
  regions_.erase(std::remove_if(regions_.begin(), regions_.end(), is_lent), regions_.end());
}

const device_memory::region* device_memory::find(word address) const {
  auto found = first_after(address);
  if (found == regions_.begin()) return nullptr;
  --found;
  return address - address_of(found->data) < found->bytes ? &*found : nullptr;
}

std::size_t device_memory::bytes_used_for(memory_use use) const {
  std::size_t sum = 0;
  for (const region& each : regions_) sum += each.use == use ? each.bytes : 0;
  return sum;
}

std::vector<device_memory::region>::const_iterator device_memory::first_after(word address) const {
  return std::partition_point(regions_.begin(), regions_.end(), [address](const region& each) {
    return address_of(each.data) <= address;
  });
}

}  // namespace test::interpreter
