#include <support/matchers.hpp>
#include <support/observer.hpp>
#include <support/scratch_folder.hpp>
#include <support/simulated_executor.hpp>

#include <catch2/generators/catch_generators.hpp>

namespace test {
namespace {

using namespace std::chrono_literals;
using chunked::failure;

constexpr std::uint64_t bad_block = 30'000;

simulated_job guarded_job() {
  simulated_job job{100'000, even(1ms)};
  job.watchdog = {2s};
  job.known_watchdog = {2s};
  return job;
}

simulated_job job_with_an_endless_block(cudaError_t code, std::uint64_t stuck = bad_block) {
  simulated_job job = guarded_job();
  job.block_time = [=](std::uint64_t block) { return block == stuck ? duration{1h} : 1ms; };
  job.watchdog.code = code;
  return job;
}

chunked::error death_of(const simulated_job& job, const chunked::options& options = quiet(100ms)) {
  simulated_executor gpu(job);
  try {
    run(gpu, options);
  } catch (const chunked::error& problem) {
    CHECK(gpu.in_flight() == 0);
    return problem;
  }
  throw std::logic_error("the job did not die");
}

bool is_sure(const chunked::error& death) {
  return std::string(death.what()).find("cannot be sure") == std::string::npos;
}

TEST_CASE("the watchdog's kill is a timeout under each of its three codes") {
  const cudaError_t code =
      GENERATE(cudaErrorLaunchTimeout, cudaErrorLaunchFailure, cudaErrorUnknown);
  const chunked::error death = death_of(job_with_an_endless_block(code));
  CHECK(death.kind() == failure::timeout);
  CHECK(death.code() == code);
  CHECK(is_sure(death));
  CHECK_THAT(death.what(),
             ContainsSubstring("of the kernel render(float*, chunked::slice)") &&
                 ContainsSubstring(cudaGetErrorString(code)) &&
                 ContainsSubstring("limit is 2000 ms") && ContainsSubstring("slice.loop") &&
                 !ContainsSubstring("compute-sanitizer") && ContainsSubstring("had no checkpoint"));
}

TEST_CASE("a launch that dies long before the limit has faulted") {
  simulated_job job = guarded_job();
  job.fault_at = bad_block;
  job.fault = GENERATE(cudaErrorIllegalAddress, cudaErrorLaunchFailure);
  job.preempts = GENERATE(false, true);
  if (GENERATE(false, true)) job.known_watchdog = {};
  const chunked::error death = death_of(job);
  CHECK(death.kind() == failure::kernel_fault);
  CHECK(is_sure(death));
  CHECK_THAT(death.what(),
             ContainsSubstring("compute-sanitizer") && !ContainsSubstring("slice.loop"));
}

TEST_CASE("the code of a time-out is sure also on a device that preempts") {
  simulated_job job = job_with_an_endless_block(cudaErrorLaunchTimeout);
  job.preempts = true;
  const chunked::error death = death_of(job);
  CHECK(death.kind() == failure::timeout);
  CHECK(is_sure(death));
}

TEST_CASE("an illegal instruction draws a hint at a skipped loop") {
  simulated_job job = guarded_job();
  job.fault_at = bad_block;
  job.fault = cudaErrorIllegalInstruction;
  const chunked::error death = death_of(job);
  CHECK(death.kind() == failure::kernel_fault);
  CHECK_THAT(death.what(),
             ContainsSubstring("if (id < n) slice.loop") && ContainsSubstring("empty range"));
}

TEST_CASE("a system that is not ready and a driver that does not fit the card mean no device") {
  const cudaError_t code = GENERATE(cudaErrorSystemNotReady, cudaErrorCompatNotSupportedOnDevice);
  check_error(failure::no_device, "No CUDA device is usable",
              [&] { chunked::detail::cuda_check(code, "counting the devices"); });
}

TEST_CASE("a fault's own code counts also at the limit") {
  CHECK(death_of(job_with_an_endless_block(cudaErrorIllegalAddress)).kind() ==
        failure::kernel_fault);
}

TEST_CASE("the error says when code and time leave the cause open") {
  simulated_job job = job_with_an_endless_block(cudaErrorLaunchFailure);
  failure likelier = failure::timeout;
  SECTION("the limit is assumed") { job.known_watchdog.assumed = true; }
  SECTION("the device can preempt a slice") { job.preempts = true; }
  SECTION("the first slice may have waited") {
    job = job_with_an_endless_block(job.watchdog.code, 0);
  }
  SECTION("it outlived the limit by far") { job.watchdog.limit = 30s; }
  SECTION("it died well on the way to the limit") {
    job.watchdog.limit = 1.5s;
    likelier = failure::kernel_fault;
  }
  SECTION("an unknown error came early") {
    job.watchdog = {300ms, cudaErrorUnknown};
    likelier = failure::cuda;
  }
  const chunked::error death = death_of(job);
  CHECK(death.kind() == likelier);
  CHECK_FALSE(is_sure(death));
  CHECK_THAT(death.what(),
             ContainsSubstring("compute-sanitizer") && ContainsSubstring("slice.loop"));
}

TEST_CASE("a slow callback does not make a fault pass for a sure timeout") {
  simulated_job job = guarded_job();
  job.fault_at = bad_block;
  job.fault = cudaErrorLaunchFailure;
  simulated_executor gpu(job);
  chunked::options options = quiet(100ms);
  options.on_progress = [&](const chunked::progress&) { gpu.spend_on_host(2s); };
  try {
    run(gpu, options);
    FAIL("the job did not die");
  } catch (const chunked::error& death) {
    CHECK(death.kind() == failure::kernel_fault);
    CHECK_FALSE(is_sure(death));
  }
}

TEST_CASE("the error names the slice and the blocks in play and the last checkpoint") {
  const scratch_folder folder;
  simulated_job job = guarded_job();
  job.fault_at = bad_block;
  observer seen;
  chunked::options options = seen.options(100ms);
  options.checkpoint = {folder.path("c")};
  const bool saves = GENERATE(false, true);
  if (saves) options.checkpoint.every = 0s;
  const std::string message = death_of(job, options).what();

  const chunked::progress last = seen.updates.back();
  const auto done = static_cast<std::uint64_t>(std::lround(last.fraction * 100'000));
  CHECK_THAT(message, ContainsSubstring("slice " + std::to_string(last.slices + 1) + " of"));
  const std::string play = "In play: blocks " + std::to_string(done) + " to ";
  REQUIRE_THAT(message, ContainsSubstring(play));
  CHECK(done <= bad_block);
  CHECK(std::stoull(message.substr(message.find(play) + play.size())) >= bad_block);
  CHECK_THAT(message,
             ContainsSubstring(saves ? "The last checkpoint, " + folder.path("c") + ", holds"
                                     : "No checkpoint had been written"));

  job.fault_at = UINT64_MAX;
  simulated_executor mended(job);
  CHECK(run(mended, options).restored == saves);
}

}  // namespace
}  // namespace test
