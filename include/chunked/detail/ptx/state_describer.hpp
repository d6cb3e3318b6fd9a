#pragma once

#include <chunked/detail/ptx/code.hpp>
#include <chunked/detail/ptx/passes/route_resumes.hpp>
#include <chunked/detail/ptx/printer.hpp>
#include <chunked/detail/ptx/program.hpp>
#include <chunked/detail/ptx/rewritten_kernel.hpp>
#include <chunked/detail/ptx/runtime/state_copies.hpp>

#include <memory>
#include <string>
#include <vector>

namespace chunked::detail::ptx {

/// The rewriter's steps for a job with a checkpoint, in their order. They lie in saving/, behind
/// this interface, so that a source file without options does not compile them.
class state_describer {
 public:
  state_describer() = default;
  state_describer(const state_describer&) = delete;
  state_describer& operator=(const state_describer&) = delete;
  virtual ~state_describer() = default;

  /// Comes once the callees are inlined. It may add to the kernel's code.
  virtual void examine(program& whole, id kernel) = 0;

  /// The statements that a file names.
  [[nodiscard]] virtual const std::vector<origin>& entries() const = 0;

  /// Comes after the polls and guards. Returns whether it has added any point.
  virtual bool add_entries(body& code) const = 0;

  /// Comes before the code that nothing needs is removed.
  virtual void keep_tags(body& code) const = 0;

  /// Returns PTX that writes the addresses of variables to where %c_s points.
  virtual std::string describe_records(const resume_routes& routes, const kernel_state& state,
                                       const printer& names) = 0;

  [[nodiscard]] virtual std::shared_ptr<const state_map> result() const = 0;
};

}  // namespace chunked::detail::ptx
