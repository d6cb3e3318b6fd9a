#pragma once

#include <support/block_simulator.hpp>

#include <chunked/chunked.hpp>
#include <chunked/detail/device/close_slice.cuh>
#include <chunked/detail/device/job_ledger.cuh>
#include <chunked/detail/device/pool_layout.cuh>
#include <chunked/detail/executors/kernel_signature.cuh>
#include <chunked/detail/executors/shape_checks.hpp>
#include <chunked/detail/loops/visit_items.cuh>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <algorithm>
#include <deque>
#include <functional>
#include <random>
#include <utility>
#include <vector>

namespace test {

template <class T>
class buffer {
 public:
  explicit buffer(std::size_t size) : values_(size) {}
  T* data() { return values_.data(); }
  [[nodiscard]] std::vector<T> to_vector() const { return values_; }

 private:
  std::vector<T> values_;
};

/// Does in the block simulator what the kernel executor does through the CUDA runtime.
template <class Slice>
class simulated_kernel_executor final : public chunked::detail::executor {
 public:
  simulated_kernel_executor(const simulated_gpu& gpu, const launch_size& size,
                            std::function<void(Slice)> kernel)
      : gpu_(gpu),
        simulator_(gpu),
        size_(size),
        kernel_(std::move(kernel)),
        marks_(2 * mark_words(geometry())),
        pool_(lay_out_pool(demand()).size_bytes(), std::byte{0xA5}),
        ledger_(geometry(), job_view()),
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

  void enqueue(const chunked::detail::slice_plan& plan) override {
    const chunked::detail::slice_view view = ledger_.open(plan, ++slices_);
    // An interrupt may also reach the next slice before it starts.
    if (gpu_.interrupt_ns != 0 && state_.interrupted + 1 == slices_ && random_() % 2 == 0)
      interrupt();
    const auto slice = chunked::detail::access::make<Slice>(view, size_.grid);
    launch_size launched = size_;
    if (!geometry().launches_whole_grid) launched.grid = static_cast<unsigned>(view.turns);
    simulator_.launch(launched, [&] { kernel_(slice); });

    const chunked::duration kernel_ended = now();
    chunked::detail::slice_record record{};
    simulator_.launch({1, 3}, [&] { close_slice(view, record); });
    records_.emplace_back(record, now() - kernel_ended);
  }

  chunked::detail::slice_result wait() override {
    const auto [record, closing_time] = records_.front();
    records_.pop_front();
    return ledger_.close(record, closing_time);
  }

  void interrupt() noexcept override { state_.interrupted = slices_; }
  void settle() noexcept override {}

  [[nodiscard]] chunked::duration now() const override {
    return std::chrono::nanoseconds(simulator_.now_ns());
  }

  void sleep(std::condition_variable& /*alarm*/, std::unique_lock<std::mutex>& /*lock*/,
             chunked::duration time) override {
    simulator_.idle(static_cast<std::uint64_t>(time.count() * 1e9) + 1);
  }

 private:
  static constexpr std::uint64_t thread_bytes = 1280;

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

  chunked::detail::slice_view job_view() {
    chunked::detail::slice_view view;
    view.state = &state_;
    view.ring = {marks_.data(), gpu_.ring_log2};
    view.loop_marks = marks_.data() + marks_.size() / 2;
    view.pool = lay_out_pool(demand());
    view.pool.memory = pool_.data();
    view.pool.shared_start = gpu_.shared_start;
    view.blocks = blocks();
    view.cooperative = size_.cooperative;
    return view;
  }

  chunked::detail::job_state state_{};
  simulated_gpu gpu_;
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

/// The block simulator, behind the interface that the protocol's test cases use.
class backend {
 public:
  static constexpr bool is_simulated = true;

  explicit backend(const simulated_gpu& gpu) : gpu_(gpu) {}

  /// Repeats the test case for several devices. The second and third are old and small: a clock
  /// that ticks each microsecond, shared memory from 0, and in the third two multiprocessors.
  backend()
      : backend(GENERATE(simulated_gpu{1, start_order::ascending},
                         simulated_gpu{2, start_order::descending, 5, 1000, 7, 0},
                         simulated_gpu{3, start_order::shuffled, 2, 1000, 6, 0},
                         simulated_gpu{4, start_order::shuffled, 9})) {
    UNSCOPED_INFO("simulated GPU " << gpu_.seed);
  }

  /// No more blocks than this run at once, unless some of their warps have exited.
  [[nodiscard]] unsigned wave() const { return gpu_.resident; }

  /// This many run at once, whatever their size.
  [[nodiscard]] unsigned multiprocessors() const { return gpu_.resident; }

  /// Runs `job` with options whose slices are cut short at random moments.
  template <class Job>
  auto interrupted(const chunked::options& options, const Job& job) const {
    simulated_gpu restless = gpu_;
    restless.interrupt_ns = 600'000;
    return job(backend(restless), options);
  }

  /// For chunked::for_each, which picks its own shape.
  template <class Function>
  [[nodiscard]] chunked::report for_each(std::uint64_t count, const chunked::options& options,
                                         const Function& function) const {
    // Short bands on some devices, so that a quick test has several.
    const auto bands =
        chunked::detail::cut_into_bands(count, gpu_.resident, 33, gpu_.seed % 2 == 0 ? 20 : 4096);
    simulated_kernel_executor<chunked::slice> work(
        gpu_, {bands.blocks, 33}, [&](chunked::slice given) {
          visit_items(chunked::detail::access::view(given), bands, function);
        });
    return run_job(work, chunked::detail::job_settings(options));
  }

  template <class... Params, class... Args>
  chunked::report launch(const launch_size& size, const chunked::options& options,
                         void (*kernel)(Params...), Args... args) const {
    using slice = chunked::detail::nth_t<sizeof...(Args), Params...>;
    simulated_kernel_executor<slice> work(gpu_, size, [&](slice given) { kernel(args..., given); });
    return run_job(work, chunked::detail::job_settings(options));
  }

  template <class... Params, class... Args>
  void launch_unsliced(const launch_size& size, void (*kernel)(Params...), Args... args) const {
    block_simulator(gpu_).launch(size, [&] { kernel(args..., {}); });
  }

 private:
  simulated_gpu gpu_;
};

}  // namespace test
