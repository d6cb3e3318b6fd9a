#pragma once

#include <chunked/detail/config.hpp>
#include <chunked/detail/control/queued_work.hpp>
#include <chunked/detail/queue/context_queue.hpp>
#include <chunked/detail/queue/steering_protocol.hpp>

#include <utility>

CHUNKED_DETAIL_BEGIN_MODULE_LOCAL
namespace chunked::detail {

/// Sends a control's orders to its queued jobs in one context, and fetches their progress.
///
/// Those on streams all read one word, so one copy cancels them at the same moment, and none runs
/// on what a cancelled one has left.
template <class Lazy = void>
class order_sender final : public queued_work {
 public:
  explicit order_sender(context_queue<Lazy>& queue)
      : queue_(&queue), slot_(queue.memory.take_orders_slot(queue.order_stream)) {}

  order_sender(const order_sender&) = delete;
  order_sender& operator=(const order_sender&) = delete;
  ~order_sender() override { queue_->memory.give_back(slot_); }

  /// Tells a job where its orders are.
  void describe_in(steering_parameters& job) const {
    const auto field = job.test == cancel_test::on_stream ? &device_orders::interrupted
                                                          : &device_orders::graphs_interrupted;
    job.interrupted = &(slot_.on_device->*field);
    job.sent_interrupted = &(slot_.mapped->*field);
    job.sent = slot_.mapped;
    job.copied = slot_.on_device;
  }

  [[nodiscard]] control_account& account() { return account_; }

  void post(const standing_orders& orders) noexcept override {
    volatile device_orders& sent = *slot_.on_host;
    const bool was_cancelled = sent.graphs_interrupted != 0;
    sent.budget_ns = orders.budget ? as_steered_time(*orders.budget) : 0;
    if (was_cancelled == orders.is_cancelled) return;
    if (orders.is_cancelled) {
      sent.interrupted = queue_->last_number();
      sent.cancels = sent.cancels + 1;
    }
    sent.graphs_interrupted = orders.is_cancelled ? 1 : 0;
    is_delivered_ = false;
  }

  void deliver() noexcept override {
    if (std::exchange(is_delivered_, true)) return;
    // What is queued after this must not find a cancel that has been reset.
    queue_->graphs.send_in(queue_->context, slot_.on_device, slot_.on_host, sizeof(device_orders),
                           queue_->order_stream, slot_.on_host->graphs_interrupted == 0);
  }

  void mark_cancelled() override { queue_->mark_cancelled(account_); }
  [[nodiscard]] bool may_run() override { return queue_->may_run(account_); }
  void look_for_failure() override { queue_->look_for_failure(account_); }
  [[nodiscard]] progress latest() override { return queue_->latest(account_, false); }
  void forget_progress() override { queue_->latest(account_, true); }

 private:
  context_queue<Lazy>* queue_;
  orders_slot slot_;
  control_account account_;
  bool is_delivered_ = true;
};

}  // namespace chunked::detail
CHUNKED_DETAIL_END_MODULE_LOCAL
