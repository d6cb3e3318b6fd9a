#pragma once

#include <chunked/chunked.hpp>

#include <cstddef>
#include <future>
#include <vector>

namespace test {

/// Calls `job(index, handle)` for all handles at once, and throws the first one's exception.
/// Catch2's assertions are not for these threads.
template <class Job>
void on_threads(const std::vector<chunked::work_share>& handles, const Job& job) {
  std::vector<std::future<void>> threads;
  threads.reserve(handles.size());
  for (std::size_t i = 0; i < handles.size(); ++i) {
    threads.push_back(std::async(std::launch::async, [&, i] { job(i, handles[i]); }));
  }
  for (auto& thread : threads) thread.wait();
  for (auto& thread : threads) thread.get();
}

}  // namespace test
