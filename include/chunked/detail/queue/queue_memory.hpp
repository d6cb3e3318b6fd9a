#pragma once

#include <chunked/detail/cuda/cuda_api.hpp>
#include <chunked/detail/cuda/graph_api.hpp>
#include <chunked/detail/queue/steering_protocol.hpp>

#include <cuda_runtime_api.h>

#include <cstddef>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

namespace chunked::detail {

/// What one job needs until it has ended.
struct job_slot {
  job_board* board{};
  job_board* board_on_device{};
  cudaEvent_t marker{};  ///< Recorded behind the job.
};

/// Where one control's orders are sent from, and to.
struct orders_slot {
  device_orders* on_host{};
  const device_orders* mapped{};  ///< The same memory, as the device finds it.
  device_orders* on_device{};
};

/// Lends the small pieces of memory that queued jobs need in one context. Any thread may use it.
///
/// It never frees them, as that would wait for the whole device. The host's side is the program's
/// own memory, so it can still be read after cudaDeviceReset() and while the process exits.
class queue_memory {
 public:
  queue_memory(cuda_api& cuda, graph_api& graphs) : cuda_(&cuda), graphs_(&graphs) {}

  /// The slot's board holds no news.
  job_slot take_job_slot() {
    job_slot taken = take(job_slots_, [&] {
      const auto [boards, on_device] = map_page<job_board>();
      std::vector<job_slot> made(per_page<job_board>);
      for (std::size_t i = 0; i < made.size(); ++i) made[i] = {boards + i, on_device + i};
      return made;
    });
    try {
      if (taken.marker == nullptr) taken.marker = graphs_->create_marker();
    } catch (...) {
      give_back(taken);
      throw;
    }
    *taken.board = {};
    return taken;
  }

  /// On both the host and the device, the slot holds what its last user has sent, or zeros.
  orders_slot take_orders_slot(cudaStream_t stream) {
    return take(orders_slots_, [&] {
      const auto [orders, mapped] = map_page<device_orders>();
      auto* const on_device = static_cast<device_orders*>(cuda_->allocate(page_bytes));
      cuda_->copy(on_device, orders, page_bytes, stream, "clearing the job's state");
      std::vector<orders_slot> made(per_page<device_orders>);
      for (std::size_t i = 0; i < made.size(); ++i)
        made[i] = {orders + i, mapped + i, on_device + i};
      return made;
    });
  }

  // There is room for all that were taken, so these do not allocate.
  void give_back(const job_slot& slot) {
    const std::scoped_lock lock(mutex_);
    job_slots_.unused.push_back(slot);
  }

  void give_back(const orders_slot& slot) {
    const std::scoped_lock lock(mutex_);
    orders_slots_.unused.push_back(slot);
  }

 private:
  /// No system's pages are larger, so pinning one of these never overlaps memory that the program
  /// may want to pin itself.
  static constexpr std::size_t page_bytes = std::size_t{1} << 16;
  template <class T>
  static constexpr std::size_t per_page = page_bytes / sizeof(T);

  struct alignas(page_bytes) page {
    std::byte bytes[page_bytes];
  };

  template <class Slot>
  struct stock {
    std::vector<Slot> unused;
    std::size_t count{};
  };

  template <class Slot, class MakeMore>
  Slot take(stock<Slot>& from, const MakeMore& make_more) {
    std::unique_lock lock(mutex_);
    if (from.unused.empty()) {
      lock.unlock();
      const std::vector<Slot> more = make_more();
      lock.lock();
      from.unused.reserve(from.count += more.size());
      from.unused.insert(from.unused.end(), more.begin(), more.end());
    }
    const Slot taken = from.unused.back();
    from.unused.pop_back();
    return taken;
  }

  /// Allocates and pins a page, and returns its address on the host and on the device.
  template <class T>
  std::pair<T*, T*> map_page() {
    std::unique_lock lock(mutex_);
    T* const first = reinterpret_cast<T*>(pages_.emplace_back(std::make_unique<page>())->bytes);
    lock.unlock();
    std::uninitialized_value_construct_n(first, per_page<T>);
    return {first, static_cast<T*>(graphs_->map(first, page_bytes))};
  }

  cuda_api* cuda_;
  graph_api* graphs_;
  std::mutex mutex_;  ///< As under the queue's lock, nothing calls CUDA under it.
  std::vector<std::unique_ptr<page>> pages_;
  stock<job_slot> job_slots_;
  stock<orders_slot> orders_slots_;
};

}  // namespace chunked::detail
