#pragma once

#include <chunked/detail/device/item_bands.hpp>
#include <chunked/detail/index_range.hpp>
#include <chunked/detail/job/facts.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

// What a checkpoint holds. It says nothing of the device, the budget or the slices so far.

namespace chunked::detail {

/// A block that has stopped in mid-loop.
struct saved_block {
  std::uint64_t block{};
  std::uint64_t total{};  ///< Iterations, for the progress.
  std::uint64_t left{};
  std::uint32_t threads{};  ///< That are in the loop.
  std::uint32_t cells{};    ///< For each of them, or 0 in a rewritten kernel.
};

/// One participant's part of a shared job, in items, or for chunked_launch in blocks.
struct saved_share {
  std::uint64_t participants{};
  std::uint64_t units{};             ///< Of the whole job.
  std::vector<index_range> covered;  ///< What it has finished or is working on.
  index_range claim;                 ///< The latest, in which all waiting blocks lie.
};

struct named_size {
  std::string name;
  std::uint64_t bytes{};
};

/// A statement of the original PTX, and the registers and variables that threads there have.
struct saved_statement {
  std::string name;
  std::vector<named_size> values;
};

struct saved_variable {
  std::string name;
  std::vector<std::byte> content;
};

/// What a rewritten kernel's records refer to, and the memory that it writes by name.
struct rewritten_work {
  std::vector<std::string> regions;  ///< What addresses are counted from.
  std::vector<named_size> shared;
  std::vector<saved_statement> statements;
  std::vector<saved_variable> variables;
};

/// How far a job has come. A block that is neither waiting nor suspended has finished, unless the
/// job is shared and it is not covered.
struct saved_work {
  std::uint64_t blocks{};
  item_bands bands{};                ///< Of a for_each, or zeros.
  std::vector<index_range> waiting;  ///< Not started. Ascending, and apart.
  std::vector<saved_block> suspended;
  std::vector<std::byte> records;  ///< Of the suspended blocks, in their order.
  facts shared_layout;             ///< What the records' shared memory depends on.
  std::optional<saved_share> share;
  std::optional<rewritten_work> rewritten{};

  /// No block from here on is waiting. The blocks of a for_each are those of its claim alone.
  [[nodiscard]] std::uint64_t claim_end() const {
    return share && bands.count == 0 ? share->claim.end : blocks;
  }

  [[nodiscard]] std::uint64_t unfinished() const { return suspended.size() + total_size(waiting); }

  /// The finished parts of the suspended blocks, in blocks.
  [[nodiscard]] double partly_done() const {
    double sum = 0;
    for (const saved_block& one : suspended) {
      if (one.left < one.total) {
        sum += 1 - static_cast<double>(one.left) / static_cast<double>(one.total);
      }
    }
    return sum;
  }

  /// In blocks, or in a shared job's units.
  [[nodiscard]] double done() const {
    if (!share) return static_cast<double>(blocks - unfinished()) + partly_done();
    const double left = static_cast<double>(unfinished()) - partly_done();
    return static_cast<double>(total_size(share->covered)) -
           left * (bands.count != 0 ? bands.items_per_block() : 1);
  }

  [[nodiscard]] double fraction() const {
    return done() / static_cast<double>(share ? share->units : blocks);
  }
};

/// Unlike a vector, it takes no pages until it is written.
class byte_buffer {
 public:
  byte_buffer() = default;
  explicit byte_buffer(std::size_t size) : bytes_(new std::byte[size]), size_(size) {}

  [[nodiscard]] std::byte* data() const { return bytes_.get(); }
  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  std::unique_ptr<std::byte[]> bytes_;
  std::size_t size_{};
};

struct snapshot {
  facts identity;
  saved_work work;
  byte_buffer memory;  ///< The kept buffers, one after another.
};

/// Says why a snapshot does not fit a job, as the end of a sentence that begins with the file.
class snapshot_refused : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// For what a sound file of the same job cannot hold.
inline void require_fit(bool fits) {
  if (!fits) throw snapshot_refused("holds a position that this job cannot have");
}

}  // namespace chunked::detail
