#pragma once

#include <chunked/detail/checkpoint/field_streams.hpp>
#include <chunked/detail/entry/declared_buffers.hpp>
#include <chunked/detail/job/facts.hpp>
#include <chunked/detail/job/job_memory.hpp>
#include <chunked/detail/job/snapshot.hpp>
#include <chunked/detail/platform/host_memory.hpp>
#include <chunked/detail/text.hpp>
#include <chunked/detail/xxh64.hpp>

#include <cstddef>
#include <cstring>
#include <optional>
#include <string>
#include <vector>

namespace chunked::detail {

/// Moves the declared buffers to and from a snapshot's image of them.
class user_buffers {
 public:
  user_buffers(const declared_buffers& declared, job_memory& memory)
      : kept_(declared.with_role(buffer_role::kept)),
        inputs_(declared.with_role(buffer_role::input)),
        memory_(&memory) {
    for (declared_buffer& buffer : inputs_) buffer.data = memory.locate(buffer);
    for (declared_buffer& buffer : kept_) {
      buffer.data = memory.locate(buffer);
      offsets_.push_back(offsets_.back() + buffer.bytes);
    }
  }

  [[nodiscard]] std::size_t image_bytes() const { return offsets_.back(); }

  /// Says which host buffer reaches memory that the process cannot use, if any does.
  [[nodiscard]] std::optional<std::string> find_unusable() const {
    const std::optional<std::string> found = find_unusable(kept_, "kept buffer", memory_use::write);
    return found ? found : find_unusable(inputs_, "input", memory_use::read);
  }

  /// Adds the buffers' sizes, and a fingerprint of each input.
  void identify(facts& identity) const {
    identity.push_back({"number of kept buffers", std::to_string(kept_.size())});
    for (std::size_t i = 0; i < kept_.size(); ++i) {
      identity.push_back({"size of kept buffer " + std::to_string(i + 1), size_text(kept_[i])});
    }
    identity.push_back({"number of inputs", std::to_string(inputs_.size())});
    if (!inputs_.empty()) memory_->await_earlier_work();
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      identity.push_back({"content of input " + std::to_string(i + 1),
                          size_text(inputs_[i]) + " with XXH64 " + fingerprint(inputs_[i])});
    }
  }

  void save(const byte_buffer& image) const {
    memory_->await_earlier_work();
    for (std::size_t i = 0; i < kept_.size(); ++i) {
      if (kept_[i].bytes == 0) continue;
      memory_->copy(image.data() + offsets_[i], kept_[i].data, kept_[i].bytes);
    }
  }

  /// The last buffer goes first, so that this also undoes an exchange() of buffers that overlap.
  void restore(const byte_buffer& image) const {
    memory_->await_earlier_work();
    for (std::size_t i = kept_.size(); i-- > 0;) {
      if (kept_[i].bytes == 0) continue;
      memory_->copy(kept_[i].data, image.data() + offsets_[i], kept_[i].bytes);
    }
  }

  /// Restores the buffers, and leaves what they held in the image.
  void exchange(const byte_buffer& image) const {
    memory_->await_earlier_work();
    const byte_buffer piece(piece_bytes);
    for (std::size_t i = 0; i < kept_.size(); ++i) {
      for_each_piece(kept_[i].bytes, [&](std::size_t at, std::size_t size) {
        std::byte* const saved = image.data() + offsets_[i] + at;
        memory_->copy(piece.data(), kept_[i].data + at, size);
        memory_->copy(kept_[i].data + at, saved, size);
        std::memcpy(saved, piece.data(), size);
      });
    }
  }

 private:
  static std::string size_text(const declared_buffer& buffer) {
    return std::to_string(buffer.bytes) + " bytes";
  }

  [[nodiscard]] std::optional<std::string> find_unusable(
      const std::vector<declared_buffer>& buffers, const std::string& role, memory_use use) const {
    for (std::size_t i = 0; i < buffers.size(); ++i) {
      const declared_buffer& buffer = buffers[i];
      if (buffer.bytes == 0 || !memory_->is_on_host(buffer.data)) continue;
      const std::size_t usable = usable_bytes(buffer.data, buffer.bytes, use);
      if (usable == buffer.bytes) continue;
      return role + " " + std::to_string(i + 1) + " has " + size_text(buffer) +
             ", of which the process can use only the first " + std::to_string(usable) +
             ". It has been freed, or its count was given in bytes and not in elements.";
    }
    return std::nullopt;
  }

  [[nodiscard]] std::string fingerprint(const declared_buffer& input) const {
    const byte_buffer piece(piece_bytes);
    xxh64 hash;
    for_each_piece(input.bytes, [&](std::size_t at, std::size_t size) {
      memory_->copy(piece.data(), input.data + at, size);
      hash.add(piece.data(), size);
    });
    return to_hex(hash.digest());
  }

  std::vector<declared_buffer> kept_;
  std::vector<declared_buffer> inputs_;
  std::vector<std::size_t> offsets_{0};  ///< Of each kept buffer in the image, and of its end.
  job_memory* memory_;
};

}  // namespace chunked::detail
