#pragma once

#include <chunked/detail/ptx/obstacle.hpp>
#include <chunked/detail/ptx/trip_bounds.hpp>
#include <chunked/detail/ptx/value_ranges.hpp>
#include <chunked/detail/ptx/work_estimate.hpp>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

// What the rewriter takes and gives, besides text.
namespace chunked::detail::ptx {

enum class suspension : std::uint8_t { every_loop, outer_loops, never };

class state_describer;
struct state_map;

/// What a job with a checkpoint asks of the rewriter.
class saving_request {
 public:
  saving_request() = default;
  saving_request(const saving_request&) = delete;
  saving_request& operator=(const saving_request&) = delete;
  virtual ~saving_request() = default;

  /// The same for requests that one rewrite can serve.
  [[nodiscard]] virtual std::string key() const = 0;
  [[nodiscard]] virtual std::unique_ptr<state_describer> make_describer() const = 0;
};

struct rewrite_settings {
  suspension suspends{};
  /// False if a few hundred bytes more of shared memory would let fewer blocks run at once.
  bool has_room_in_shared = true;
  /// The most that a thread may have, or 0 for no limit.
  unsigned registers{};
  /// If no thread is to be suspended, the construct to name for that.
  const char* why_never = "";
  const saving_request* saving{};  ///< Null for a job without a checkpoint.
  /// The block's size along x is a multiple of 32, and the grid's threads along x fit an int.
  bool has_whole_warps{};
  bool has_many_waves{};  ///< The grid has 32 waves or more.
  /// If not null, a loop that is short with this launch's arguments and shape may go without a
  /// poll.
  const launch_values* launch{};
  bool finds_undeciding{};  ///< Whether to fill in rewritten_kernel::undeciding.
};

/// An entry of the rewritten module's table of addresses.
struct imported_address {
  std::string variable;  ///< In the original module.
  /// If so, the entry is the word at this offset in the variable. Otherwise it is its address.
  bool is_function{};
  std::uint64_t offset{};
};

/// A constant that has to be copied from the original module before each job.
struct copied_constant {
  std::string original;
  std::string copy;
};

struct rewritten_kernel {
  ptx::slicing slicing{};
  /// What may make a launch overrun, as an obstacle names it. Empty if nothing does.
  std::string construct{};
  /// Whether a block may wait for another, so that no fewer may fit on the device than before.
  bool may_wait{};
  /// If the settings ask for them, the parameters whose values cannot change how many instructions
  /// a thread runs.
  id_list undeciding{};

  // The others are for a kernel that is sliced at all.
  std::string text{};
  bool is_recursive{};      ///< If so, it runs within the context's limit on the stack.
  unsigned optimisation{};  ///< The level to compile it with.
  std::vector<imported_address> addresses{};
  std::vector<copied_constant> constants{};
  /// Of a block's control, if that is in global memory, and otherwise 0.
  std::uint64_t global_control_bytes{};
  /// These are 0 if no thread is ever suspended. Dynamic shared memory comes on top of the first.
  std::uint64_t block_record_bytes{};
  std::uint64_t warp_record_bytes{};
  std::uint32_t longest_batch = 1;  ///< The most blocks that one of a launch may run.
  trip_assumptions assumed{};
  std::vector<weighed_loop> loops{};       ///< Those that its progress is taken from.
  std::shared_ptr<const state_map> map{};  ///< For a job with a checkpoint.
};

}  // namespace chunked::detail::ptx
