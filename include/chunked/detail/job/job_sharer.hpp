#pragma once

#include <chunked/detail/control/control_state.hpp>
#include <chunked/detail/job/facts.hpp>
#include <chunked/detail/job/snapshot.hpp>
#include <chunked/detail/sizing/item_grid.hpp>

#include <cstddef>
#include <memory>

namespace chunked::detail {

struct job_parts;
class work_source;

/// One call's part in a shared job, as the rest of the engine sees it. All code for sharing lies
/// behind this interface, so that only a source file that makes a work_share compiles it.
class job_sharer {
 public:
  job_sharer() = default;
  job_sharer(const job_sharer&) = delete;
  job_sharer& operator=(const job_sharer&) = delete;
  virtual ~job_sharer() = default;

  /// This participant's number, and how many there are.
  [[nodiscard]] virtual std::size_t index() const = 0;
  [[nodiscard]] virtual std::size_t count() const = 0;

  /// What all participants must agree on.
  virtual void set_shape(facts shape) = 0;

  /// For a for_each, whose blocks are laid over each claim anew. The grid outlives the run loop.
  virtual void use_item_grid(item_grid& grid) = 0;
  [[nodiscard]] virtual bool has_item_grid() const = 0;

  [[nodiscard]] virtual std::unique_ptr<work_source> make_source(const job_parts& job) = 0;

  /// Fills in the part of a checkpoint that the executor does not know.
  virtual void describe(saved_work& saved) const = 0;

  /// Comes once this participant's files are closed, and waits until the others' are.
  virtual void close() = 0;

  /// Takes the place of close(), and tells the others of the exception that is being handled.
  virtual void fail(control_state& control) noexcept = 0;
};

}  // namespace chunked::detail
