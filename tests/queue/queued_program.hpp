#pragma once

#include <interpreter/interpreted_graphs.hpp>
#include <ptx/interpreted_job.hpp>
#include <ptx/ptx_text.hpp>
#include <rewritten/interpreted_program.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>

namespace test {

inline cudaStream_t stream_number(std::uintptr_t number) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the stand-in takes any handle
  return reinterpret_cast<cudaStream_t>(0x100 + number);
}

/// A program that queues jobs of one kernel. Each thread churns its word of the output n times, or
/// for ever if n is 0, so the result depends on the order of the jobs.
class queued_program : public interpreted_program {
 public:
  static constexpr unsigned blocks = 6;
  static constexpr unsigned threads = 2;

  queued_program() : interpreted_program(text(), "main"), graphs(cuda) {}
  queued_program(const queued_program&) = delete;
  queued_program& operator=(const queued_program&) = delete;
  ~queued_program() { cuda.free_idle_memory(); }

  unsigned* make_output() { return upload(words(std::size_t{blocks} * threads)); }
  static words read(const unsigned* out) { return {out, out + std::size_t{blocks} * threads}; }

  chunked::queued_job enqueue(unsigned* out, int n, const chunked::options& options,
                              cudaStream_t stream = stream_number(0)) {
    const auto run = [&](const chunked::detail::rewritten_call& call) {
      return queue_interpreted(cuda, graphs, call, options, std::move(kept_by_next_job));
    };
    return chunked::detail::with_rewritten_call(nullptr, &kernel(), {blocks, threads, 0, stream},
                                                run, out, out, n);
  }

  /// What plain launches with these counts make of zeros.
  words plain_result(std::initializer_list<int> counts) {
    unsigned* const out = make_output();
    for (const int n : counts) launch(blocks, threads, out, out, n);
    return read(out);
  }

  interpreted_graphs graphs;
  std::shared_ptr<const void> kept_by_next_job;

 private:
  static std::string text() {
    return kernel_text("ld.global.u32 %r0, [%mine]; add.u32 %x, %x, %r0;" +
                       repeated("inner:" + churn + "setp.eq.u32 %p0, %n, 0; @%p0 bra inner;"));
  }
};

}  // namespace test
