#include "launch_timer.hpp"

#include <cupti.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace bench {
namespace {

struct kernel_run {
  std::chrono::nanoseconds start;
  std::chrono::nanoseconds end;
  bool is_closing;
};

std::mutex runs_mutex;
std::vector<kernel_run> runs;

using record_buffer = std::array<std::uint64_t, std::size_t{1} << 17U>;

void check(CUptiResult result) {
  if (result == CUPTI_SUCCESS) return;
  const char* text = "unknown error";
  cuptiGetResultString(result, &text);
  throw std::runtime_error(std::string("CUPTI: ") + text);
}

void CUPTIAPI give_buffer(std::uint8_t** buffer, std::size_t* size, std::size_t* max_records) {
  *buffer = reinterpret_cast<std::uint8_t*>(new record_buffer);
  *size = sizeof(record_buffer);
  *max_records = 0;
}

void CUPTIAPI take_buffer(CUcontext /*context*/, std::uint32_t /*stream*/, std::uint8_t* buffer,
                          std::size_t /*size*/, std::size_t used) {
  const std::unique_ptr<record_buffer> owner(reinterpret_cast<record_buffer*>(buffer));
  const std::scoped_lock lock(runs_mutex);
  CUpti_Activity* record = nullptr;
  while (cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS) {
    if (record->kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) continue;
    // Later versions of the record begin with the same fields.
    const auto* kernel = reinterpret_cast<const CUpti_ActivityKernel9*>(record);
    const std::string_view name = kernel->name;
    if (name.find("bystander") != std::string_view::npos) continue;
    runs.push_back(
        {std::chrono::nanoseconds(kernel->start), std::chrono::nanoseconds(kernel->end),
         name.find("close_slice") != std::string_view::npos || name.rfind("chunked_", 0) == 0});
  }
}

}  // namespace

void begin_timing() {
  check(cuptiActivityRegisterCallbacks(give_buffer, take_buffer));
  check(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
}

launch_times end_timing() {
  check(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
  check(cuptiActivityDisable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));

  const std::scoped_lock lock(runs_mutex);
  if (runs.empty()) throw std::runtime_error("CUPTI recorded no launch");
  launch_times times;
  std::sort(runs.begin(), runs.end(),
            [](const kernel_run& a, const kernel_run& b) { return a.start < b.start; });
  const auto first = runs.front().start;
  auto last = first;
  for (const kernel_run& run : runs) {
    times.longest_gap = std::max<chunked::duration>(times.longest_gap, run.start - last);
    last = std::max(last, run.end);
    times.longest = std::max<chunked::duration>(times.longest, run.end - run.start);
    times.busy += run.end - run.start;
    if (!run.is_closing) times.launches.emplace_back(run.end - run.start);
  }
  times.span = last - first;
  runs.clear();
  return times;
}

launch_times time_launches(const std::function<void()>& work) {
  begin_timing();
  work();
  return end_timing();
}

}  // namespace bench
