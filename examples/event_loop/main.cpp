// The shape of a desktop application: a plain C++ event loop that stays responsive while a worker
// thread runs a GPU job. Timers play the user, who pauses, resumes and cancels a long search, and
// then lets a short one finish.

#include <device_array.hpp>
#include <event_loop/collatz.hpp>
#include <event_loop/event_queue.hpp>
#include <example_main.hpp>

#include <chunked/chunked.hpp>

#include <chrono>
#include <cstdint>
#include <future>
#include <iostream>
#include <optional>
#include <stdexcept>

namespace {

using namespace std::chrono_literals;

constexpr int device = 0;

/// Handles events until a search on a worker thread has ended.
collatz_result search(example::event_queue& events, cudaStream_t stream, std::uint64_t limit,
                      chunked::options options) {
  // Callbacks come on the worker, and only the loop's thread may touch the display.
  const chunked::progress_bar display("searching");
  options.on_progress = [&](const chunked::progress& update) {
    events.post([&, update] { display(update); });
  };

  std::optional<collatz_result> ended;
  const std::future<void> worker = std::async(std::launch::async, [&] {
    collatz_result result{};
    longest_collatz_chain(device, stream, limit, &options, &result);
    events.post([&, result] { ended = result; });
  });
  while (!ended) events.handle_next();
  worker.wait();
  // A cancel between two slices brings no update.
  display(options.control.progress());

  if (ended->status == collatz_result::failed) throw std::runtime_error(ended->error);
  std::cout << (ended->status == collatz_result::cancelled ? "cancelled" : "finished") << ": "
            << ended->start << " takes " << ended->steps << " steps\n";
  return *ended;
}

bool run() {
  cudaStream_t stream = nullptr;
  example::check(cudaSetDevice(device), "cannot use the GPU");
  example::check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "cannot make a stream");

  // Short slices with gaps between them leave the GPU time to draw the desktop.
  chunked::options options;
  options.budget = 16ms;
  options.duty_cycle = 0.5;
  const chunked::control buttons = options.control;

  example::event_queue events;
  events.post([=] { buttons.pause(); }, 600ms);
  events.post([=] { buttons.resume(); }, 900ms);
  events.post([=] { buttons.cancel(); }, 1300ms);
  search(events, stream, std::uint64_t{1} << 32, options);

  // A new control is out of reach of any click that was meant for the first search.
  options.control = {};
  const collatz_result found = search(events, stream, 1'000'000, options);
  example::check(cudaStreamDestroy(stream), "cannot destroy the stream");
  return found.status == collatz_result::finished && found.start == 837'799 && found.steps == 524;
}

}  // namespace

int main() { return example::exit_status(run); }
