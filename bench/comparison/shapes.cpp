// Kernels of the tests that have no edited form.

#include "gpu_workloads.hpp"

#include <unedited/shape_run.hpp>

#include <memory>
#include <stdexcept>
#include <vector>

namespace bench {
namespace {

class shape_workload final : public workload {
 public:
  explicit shape_workload(const unedited::shape& listed) : run_(listed, listed.sizes.lengthy) {}

  void queue_whole() override { run_.queue_plain(); }
  chunked::report run_rewritten(const chunked::options& options) override {
    return run_.job(options);
  }
  chunked::report run_sliced(std::size_t /*way*/, const chunked::options& /*options*/) override {
    throw std::logic_error("a shape has no edited form");
  }
  [[nodiscard]] std::vector<split> splits() override { return {}; }

  void clear_result() override { run_.clear(); }
  void expect_result() override { expected_ = run_.result(); }
  [[nodiscard]] bool has_expected_result() override { return run_.result() == expected_; }

 private:
  unedited::shape_run run_;
  unedited::words expected_;
};

}  // namespace

void add_shapes(std::vector<workload_entry>& entries) {
  const auto add = [&](const char* name, kernel_kind kind) {
    const auto make = [name] {
      return std::make_unique<shape_workload>(unedited::shape_named(name));
    };
    entries.push_back({name, {}, std::nullopt, make, kind, false});
  };
  for (const char* const name :
       {"tiny_body", "grid_stride", "pointer_chase", "nested_divergent", "phases", "climber",
        "shuffles", "cub_sort", "look_back", "grid_sync", "matrix_tiles", "old_warp_sum",
        "tree_walk", "solver", "transport", "sweep"}) {
    add(name, kernel_kind::loops);
  }
  add("blocks_4us", kernel_kind::blocks_4us);
  add("blocks_50us", kernel_kind::blocks_50us);
}

}  // namespace bench
