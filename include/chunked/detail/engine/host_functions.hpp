#pragma once

#include <chunked/cancel_on_signals.hpp>
#include <chunked/detail/access.hpp>
#include <chunked/detail/config.hpp>
#include <chunked/detail/console/progress_printer.hpp>
#include <chunked/detail/control/signal_relay.hpp>
#include <chunked/detail/cpu/cpu_job.hpp>
#include <chunked/detail/cuda/device_list.hpp>
#include <chunked/detail/cuda/runtime_api.hpp>
#include <chunked/detail/engine/control_functions.hpp>
#include <chunked/detail/engine/queue_functions.hpp>
#include <chunked/detail/engine/rewriter_functions.hpp>
#include <chunked/detail/entry/host_calls.hpp>
#include <chunked/detail/range/range_job.hpp>
#include <chunked/detail/setup/run_call.hpp>
#include <chunked/detail/sharing/shared_work.hpp>
#include <chunked/detail/sharing/thread_channel.hpp>
#include <chunked/devices.hpp>
#include <chunked/error.hpp>
#include <chunked/progress_bar.hpp>
#include <chunked/work_share.hpp>

#include <cstddef>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

// The functions that <chunked/chunked.hpp> declares.
// NOLINTBEGIN(misc-definitions-in-headers): in compiled mode, one source file includes this
namespace chunked {

CHUNKED_DETAIL_ENGINE_FUNCTION cancel_on_signals::cancel_on_signals(
    const control& target, std::initializer_list<int> numbers)
    : target_(target) {
  detail::signal_relay::of_process().add(this, *detail::access::contents(target_), numbers);
}

CHUNKED_DETAIL_ENGINE_FUNCTION cancel_on_signals::~cancel_on_signals() {
  detail::signal_relay::of_process().remove(this);
}

CHUNKED_DETAIL_ENGINE_FUNCTION progress_bar::progress_bar(std::string label)
    : printer_(std::make_shared<detail::progress_printer>(std::move(label))) {}

CHUNKED_DETAIL_ENGINE_FUNCTION void progress_bar::operator()(const progress& update) const {
  printer_->show(update);
}

namespace detail {

template <class Lazy>
work_share share_through(std::shared_ptr<channel> own) {
  return access::make_on_host<work_share>(share_handle{std::move(own), channel_sharer<Lazy>::join});
}

template <class Lazy>
std::vector<work_share> share_between_threads(std::size_t count) {
  constexpr std::size_t most = 4096;
  if (count == 0 || count > most) {
    throw error(failure::misuse, "a job cannot be shared between " + std::to_string(count) +
                                     " threads. Ask for 1 to " + std::to_string(most) + ".");
  }
  const auto group = std::make_shared<thread_group>(count);
  std::vector<work_share> handles;
  handles.reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    handles.push_back(share_through<Lazy>(std::make_shared<thread_channel>(group, i)));
  }
  return handles;
}

template <class Options>
report run_on_cpu(const cpu_call& call, Options job_options) {
  return run_call(cpu_job{call}, job_options);
}

}  // namespace detail

CHUNKED_DETAIL_BEGIN_MODULE_LOCAL

namespace detail {

template <class Options>
report run_ranges(const range_call& call, Options job_options) {
  return run_call(range_job{runtime_api::of_module(), call}, job_options);
}

}  // namespace detail

CHUNKED_DETAIL_ENGINE_FUNCTION std::vector<device> devices() { return detail::list_devices(); }

CHUNKED_DETAIL_ENGINE_FUNCTION std::optional<device> best_device() {
  return detail::choose_device(devices());
}

CHUNKED_DETAIL_END_MODULE_LOCAL

}  // namespace chunked
// NOLINTEND(misc-definitions-in-headers)
