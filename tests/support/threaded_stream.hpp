#pragma once

#include <chunked/detail/job/executor.hpp>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <future>
#include <utility>

namespace test {

/// An executor that queues as a GPU does, on real threads and in real time. Like the kernel
/// executor it leaves the queue unguarded, so ThreadSanitizer checks that the control guards it.
class threaded_stream final : public chunked::detail::executor {
 public:
  threaded_stream(std::uint64_t count, std::function<void(std::uint64_t)> item)
      : count_(count), item_(std::move(item)) {}

  [[nodiscard]] chunked::detail::job_description describe() const override {
    return {{count_, 1, count_}, chunked::detail::work_unit::block, this, true, {}};
  }

  void assign(chunked::detail::index_range claim) override {
    next_ = claim.begin;
    end_ = claim.end;
  }

  void enqueue(const chunked::detail::slice_plan& plan) override {
    const std::uint64_t number = ++slices_;
    const pending before = queue_.empty() ? pending{} : queue_.back();
    queue_.emplace_back(std::async(std::launch::async, [this, plan, number, before] {
      if (before.valid()) before.wait();
      const chunked::duration start = now();
      chunked::detail::slice_result result;
      const auto goes_on = [&] {
        if (result.measurement.ran == 0) return !plan.queued || interrupted_ < number;
        return interrupted_ < number && now() - start < plan.deadline;
      };
      while (next_ < end_ && goes_on()) {
        item_(next_++);
        ++result.measurement.ran;
      }
      result.measurement.elapsed = now() - start;
      result.interrupted = interrupted_ >= number;
      return result;
    }));
  }

  chunked::detail::slice_result wait() override {
    const pending oldest = queue_.front();
    queue_.pop_front();
    return oldest.get();
  }

  void save(chunked::detail::saved_work& saved,
            chunked::detail::memory_copier& /*memory*/) override {
    saved.waiting = {{next_, end_}};
  }

  void restore(const chunked::detail::saved_work& saved,
               chunked::detail::memory_copier& /*memory*/) override {
    next_ = saved.waiting.at(0).begin;
  }

  void interrupt() noexcept override { interrupted_ = slices_.load(); }

  void await_in_flight() noexcept override {
    if (!queue_.empty()) queue_.back().wait();
  }

 private:
  using pending = std::shared_future<chunked::detail::slice_result>;

  std::uint64_t count_;
  std::function<void(std::uint64_t)> item_;
  std::uint64_t next_{};
  std::uint64_t end_ = count_;
  std::atomic<std::uint64_t> slices_{};
  std::atomic<std::uint64_t> interrupted_{};
  std::deque<pending> queue_;
};

}  // namespace test
