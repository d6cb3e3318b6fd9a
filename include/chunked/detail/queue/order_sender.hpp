#pragma once

#include <chunked/detail/config.hpp>
#include <chunked/detail/control/queued_work.hpp>
#include <chunked/detail/queue/context_queue.hpp>
#include <chunked/detail/queue/steering_protocol.hpp>

CHUNKED_DETAIL_BEGIN_MODULE_LOCAL
namespace chunked::detail {

/// Stands between a control and its queued jobs in one context.
///
/// They all read one word, so one copy cancels them at the same moment, and none can finish on what
/// a cancelled one has left. A cancel makes that word the highest number. A reset lowers it to the
/// last number that a job has had, so the jobs on streams stay cancelled. Those in graphs have the
/// highest number, and so run again.
template <class Lazy = void>
class order_sender final : public queued_work {
 public:
  static constexpr word highest_number = ~word{0};

  explicit order_sender(context_queue<Lazy>& queue)
      : queue_(&queue), slot_(queue.memory.take_orders_slot(queue.order_stream)) {}

  order_sender(const order_sender&) = delete;
  order_sender& operator=(const order_sender&) = delete;
  ~order_sender() override { queue_->memory.give_back(slot_); }

  [[nodiscard]] const device_orders* orders() const { return slot_.on_device; }
  [[nodiscard]] control_account& account() { return account_; }

  void obey(const standing_orders& orders) noexcept override {
    volatile device_orders& sent = *slot_.on_host;
    const bool was_cancelled = sent.interrupted == highest_number;
    const float budget = orders.budget ? as_steered_time(*orders.budget) : 0;
    if (was_cancelled == orders.is_cancelled && budget == sent.budget_ns) return;
    if (was_cancelled != orders.is_cancelled)
      sent.interrupted = orders.is_cancelled ? highest_number : queue_->last_number();
    sent.budget_ns = budget;
    // What is queued after this must not find the old orders, unless it is cancelled anyway.
    queue_->graphs.send_in(queue_->context, slot_.on_device, slot_.on_host, sizeof(device_orders),
                           queue_->order_stream, !orders.is_cancelled);
  }

  [[nodiscard]] bool may_run() override { return queue_->may_run(account_); }
  [[nodiscard]] progress latest() override { return queue_->latest(account_, false); }
  void forget_progress() override { queue_->latest(account_, true); }

 private:
  context_queue<Lazy>* queue_;
  orders_slot slot_;
  control_account account_;
};

}  // namespace chunked::detail
CHUNKED_DETAIL_END_MODULE_LOCAL
