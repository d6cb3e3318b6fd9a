#pragma once

#include <support/block_simulator.hpp>
#include <support/virtual_time_executor.hpp>

#include <chunked/chunked.hpp>
#include <chunked/detail/device/close_slice.cuh>
#include <chunked/detail/device/job_ledger.cuh>
#include <chunked/detail/device/pool_layout.cuh>
#include <chunked/detail/executors/kernel_signature.cuh>
#include <chunked/detail/executors/shape_checks.hpp>

#include <algorithm>
#include <deque>
#include <functional>
#include <random>
#include <utility>
#include <vector>

namespace test {

/// Does in the block simulator what the kernel executor does through the CUDA runtime.
template <class Slice>
class simulated_kernel_executor final : public virtual_time_executor {
 public:
  simulated_kernel_executor(const simulated_gpu& gpu, const launch_size& size,
                            std::function<void(Slice)> kernel, bool checkpointed)
      : gpu_(gpu),
        checkpointed_(checkpointed),
        simulator_(gpu),
        size_(size),
        kernel_(std::move(kernel)),
        marks_(2 * mark_words(geometry())),
        ledger_(geometry(), job_view(demand())),
        random_(gpu.seed) {
    if (gpu.interrupt_ns == 0) return;
    simulator_.alarm() = {0, [this] {
                            interrupt();
                            simulator_.alarm().time_ns =
                                simulator_.now_ns() + random_() % gpu_.interrupt_ns;
                          }};
  }

  [[nodiscard]] chunked::detail::job_description describe() const override {
    return {geometry(), chunked::detail::work_unit::block, this, true, {}};
  }

  void assign(chunked::detail::index_range claim) override {
    chunked::detail::job_memory memory;
    ledger_.assign(claim, memory);
  }

  void enqueue(const chunked::detail::slice_plan& plan) override {
    const chunked::detail::slice_view view = ledger_.open(plan, ++slices_);
    // An interrupt may also reach the next slice before it starts.
    if (gpu_.interrupt_ns != 0 && state_.interrupted + 1 == slices_ && random_() % 2 == 0)
      interrupt();
    records_.push_back(launch(view));
  }

  chunked::detail::slice_result wait() override {
    const auto [record, closing_time] = records_.front();
    records_.pop_front();
    return ledger_.close(record, closing_time);
  }

  void save(chunked::detail::saved_work& saved, chunked::detail::job_memory& memory) override {
    ledger_.save(saved, memory);
    saved.shared_layout = shared_layout();
  }

  void restore(const chunked::detail::saved_work& saved,
               chunked::detail::job_memory& memory) override {
    check_shared_layout(saved, shared_layout());
    ledger_ = chunked::detail::job_ledger(geometry(), job_view(with_room_for(demand(), saved)));
    ledger_.restore(saved, memory);
  }

  void rehearse() override {
    const chunked::detail::slice_view view = ledger_.rehearsal(++slices_);
    check_rehearsal(launch(view).first, view);
  }

  void interrupt() noexcept override { state_.interrupted = slices_; }
  void settle() noexcept override {}

  [[nodiscard]] chunked::duration now() const override {
    return std::chrono::nanoseconds(simulator_.now_ns());
  }

  void sleep(std::condition_variable& /*alarm*/, std::unique_lock<std::mutex>& /*lock*/,
             chunked::duration time) override {
    spend_on_host(time);
  }

  [[nodiscard]] chunked::duration host_time() const override { return now(); }

  void spend_on_host(chunked::duration time) override {
    simulator_.idle(static_cast<std::uint64_t>(time.count() * 1e9) + 1);
  }

 private:
  static constexpr std::uint64_t thread_bytes = 1280;

  /// Returns the record, and the time that closing took.
  std::pair<chunked::detail::slice_record, chunked::duration> launch(
      const chunked::detail::slice_view& view) {
    const auto slice = chunked::detail::access::make<Slice>(view, size_.grid);
    launch_size launched = size_;
    if (!geometry().launches_whole_grid) launched.grid = view.turns;
    simulator_.launch(launched, [&] { kernel_(slice); });

    const chunked::duration kernel_ended = now();
    chunked::detail::slice_record record{};
    simulator_.launch({1, 3}, [&] { close_slice(view, record); });
    return {record, now() - kernel_ended};
  }

  [[nodiscard]] chunked::detail::facts shared_layout() const {
    return chunked::detail::describe_shared_layout(demand().shared_bytes,
                                                   {{"compiler", gpu_.compiler}});
  }

  [[nodiscard]] std::uint64_t blocks() const { return chunked::detail::volume(size_.grid); }

  [[nodiscard]] chunked::detail::job_geometry geometry() const {
    return {blocks(), gpu_.resident, std::uint64_t{1} << gpu_.ring_log2,
            chunked::detail::launches_whole_grid<Slice>({{}, {}, 0, nullptr, size_.cooperative}),
            chunked::detail::guess_skip_cost(gpu_.resident)};
  }

  [[nodiscard]] chunked::detail::pool_demand demand() const {
    const std::uint64_t warps = (chunked::detail::volume(size_.block) + 31) / 32;
    const std::uint64_t resident = gpu_.resident;
    return {blocks(), std::min(blocks(), resident * simulated_gpu::crowding),
            std::min(blocks(), resident) * warps, thread_bytes,
            size_.static_bytes + size_.dynamic_bytes};
  }

  chunked::detail::slice_view job_view(const chunked::detail::pool_demand& wanted) {
    chunked::detail::slice_view view;
    view.state = &state_;
    view.ring = {marks_.data(), gpu_.ring_log2};
    view.loop_marks = marks_.data() + marks_.size() / 2;
    view.pool = lay_out_pool(wanted);
    pool_.assign(view.pool.size_bytes(), std::byte{0xA5});
    view.pool.place_at(pool_.data());
    view.pool.shared_start = gpu_.shared_start;
    view.cooperative = size_.cooperative;
    view.checkpointed = checkpointed_;
    return view;
  }

  chunked::detail::job_state state_{};
  simulated_gpu gpu_;
  bool checkpointed_;
  block_simulator simulator_;
  launch_size size_;
  std::function<void(Slice)> kernel_;
  std::vector<chunked::detail::word> marks_;
  std::vector<std::byte> pool_;
  chunked::detail::job_ledger ledger_;
  std::deque<std::pair<chunked::detail::slice_record, chunked::duration>> records_;
  std::mt19937 random_;
  chunked::detail::word slices_{};
};

}  // namespace test
