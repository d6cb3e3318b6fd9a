// A program that shares options, errors and a job with its shared library.

#include "library.hpp"

#include <cstdio>
#include <exception>
#include <future>
#include <vector>

namespace {

bool launches_or_refuses() {
  try {
    return launch_in_library({}).outcome == chunked::outcome::finished;
  } catch (const chunked::error& problem) {
    return problem.kind() == chunked::failure::no_device;
  }
}

bool follows_control() {
  chunked::options options;
  options.on_warning = [](const chunked::warning& /*warning*/) {};
  options.control.cancel();
  std::atomic<std::uint64_t> sum{0};
  return sum_in_library(options, sum).outcome == chunked::outcome::cancelled && sum == 0;
}

/// Only the program makes handles, so only it has the code for sharing.
bool shares_job() {
  std::atomic<std::uint64_t> sum{0};
  std::vector<std::future<chunked::report>> participants;
  for (const chunked::work_share& handle : chunked::work_share::between_threads(2)) {
    chunked::options options;
    options.share = handle;
    participants.push_back(
        std::async(std::launch::async, [options, &sum] { return sum_in_library(options, sum); }));
  }
  for (auto& one : participants) one.get();
  return sum == 500'500;
}

}  // namespace

int main() {
  try {
    return launches_or_refuses() && follows_control() && shares_job() ? 0 : 1;
  } catch (const std::exception& problem) {
    std::puts(problem.what());
    return 2;
  }
}
