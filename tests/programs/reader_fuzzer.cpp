// A libFuzzer target for the reader of checkpoint files, and for what turns one into device state.

#include <chunked/detail/checkpoint/format.hpp>
#include <chunked/detail/kernel/slice_protocol.hpp>

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <sstream>
#include <string>
#include <vector>

namespace {

using namespace chunked::detail;

/// No fuzzer would find a checksum.
void seal(std::string& file, std::size_t at) {
  xxh64 hash;
  hash.add(file.data(), at);
  const std::uint64_t digest = hash.digest();
  std::memcpy(&file[at], &digest, sizeof digest);
}

/// Restores into a small device, whose state must then save as the same blocks.
void restore_and_save(const saved_work& saved, std::uint64_t shared_bytes) {
  const job_geometry job{saved.blocks, 2, 256};
  std::vector<word> marks(2 * mark_words(job));
  job_state state{};
  slice_view view;
  view.state = &state;
  view.ring = {marks.data(), 8, static_cast<unsigned>(marks.size() / 2)};
  view.pool = lay_out_pool(with_room_for({saved.blocks, 2, 2, 64, shared_bytes}, saved), 1 << 20);
  std::vector<std::byte> pool(view.pool.size_bytes());
  place_pool(view.pool, pool.data());

  slice_protocol protocol(job, view);
  job_memory memory;
  protocol.restore(saved, memory);
  saved_work again;
  protocol.save(again, memory);
  const auto same = [](index_range a, index_range b) {
    return a.begin == b.begin && a.end == b.end;
  };
  if (again.records != saved.records ||
      !std::equal(again.waiting.begin(), again.waiting.end(), saved.waiting.begin(),
                  saved.waiting.end(), same)) {
    std::abort();
  }
}

void examine(const std::string& file) {
  try {
    std::istringstream in(file);
    const snapshot content = read_snapshot(in, file.size());
    std::string written;
    write_snapshot(content, [&](const void* bytes, std::size_t size) {
      written.append(static_cast<const char*>(bytes), size);
    });
    if (written != file) std::abort();
    // A launch has under 2^63 blocks.
    if (content.work.blocks <= INT64_MAX) {
      const facts& layout = content.work.shared_layout;
      const auto shared = layout.empty() ? 0 : std::strtoul(layout[0].value.c_str(), nullptr, 10);
      restore_and_save(content.work, shared % 1024);
    }
  } catch (const file_damaged&) {      // NOLINT(bugprone-empty-catch): the right answer to junk
  } catch (const snapshot_refused&) {  // NOLINT(bugprone-empty-catch)
  }
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  std::string file(data, data + size);
  examine(file);
  if (size >= 32) {
    seal(file, 16);
    seal(file, size - 8);
    examine(file);
  }
  return 0;
}
