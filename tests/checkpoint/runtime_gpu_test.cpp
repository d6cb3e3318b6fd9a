// What checkpoints and diagnosis ask of the real CUDA runtime.

#include <checkpoint/gpu_jobs.hpp>
#include <checkpoint/kill_rounds.hpp>
#include <compilers/part.hpp>
#include <support/matchers.hpp>
#include <support/observer.hpp>
#include <support/require_gpu.hpp>
#include <support/stream.hpp>

#include <device_array.hpp>

#include <chunked/detail/checkpoint/format.hpp>

#include <catch2/generators/catch_generators.hpp>

#include <fstream>

namespace test {
namespace {

using namespace std::chrono_literals;
using counters = example::device_array<unsigned>;

counters zeros(std::size_t count) {
  counters made{std::vector<unsigned>(count)};
  REQUIRE(cudaStreamSynchronize(nullptr) == cudaSuccess);
  return made;
}

chunked::options saving(const scratch_folder& folder, std::uint64_t slices = UINT64_MAX) {
  chunked::options options = quiet(1ms);
  options.checkpoint = {folder.path("c")};
  cancel_after(options, slices);
  return options;
}

chunked::detail::snapshot snapshot_in(const scratch_folder& folder) {
  std::ifstream file(folder.path("c"), std::ios::binary);
  return chunked::detail::read_snapshot(file, std::filesystem::file_size(folder.path("c")));
}

TEST_CASE("20 kills in mid-loop leave the bits of one launch", "[huge][kills]") {
  require_gpu();
  int in_mid_loop = 0;
  const kill_counts counts =
      kill_rounds("\"$PROGRAMS/gpu_victim\" 4000", 20, 150ms, [&](const shell& sh) {
        if (sh.has("c") && !snapshot_in(sh).work.suspended.empty()) ++in_mid_loop;
      });
  CAPTURE(in_mid_loop);
  CHECK(counts.restored_jobs > 0);
  CHECK(in_mid_loop >= 10);
}

TEST_CASE("suspended blocks go on where fewer of them fit at once") {
  require_gpu();
  constexpr unsigned blocks = 10'000;
  const scratch_folder folder;
  for (const bool is_second : {false, true}) {
    const counters counts = zeros(blocks);
    chunked::options options = saving(folder, is_second ? UINT64_MAX : 1);
    options.checkpoint.keep(counts.data(), blocks);
    CHECK(count_in_shared(counts.data(), blocks, nullptr, options, is_second).restored ==
          is_second);
    if (is_second) {
      CHECK(all_equal(counts.to_vector(), 1U));
      continue;
    }
    const chunked::detail::snapshot saved = snapshot_in(folder);
    CHECK(saved.work.suspended.size() > 100);
    CHECK(saved.identity.at(1).value ==
          "test::(anonymous namespace)::shared_count(unsigned int*, chunked::slice)");
    CHECK(saved.work.shared_layout.at(0).value == "4096 bytes");
    CHECK(saved.work.shared_layout.at(1).name == "compiler");
    CHECK_THAT(saved.work.shared_layout.at(2).value, ContainsSubstring("sm_"));
  }
}

TEST_CASE("a checkpoint names the compiler of the source file that launches the kernel") {
  require_gpu();
  const auto is_debug = [](const part& launcher) {
    const scratch_folder folder;
    const counters count = zeros(1);
    chunked::options options = saving(folder, 1);
    options.stress = true;
    options.checkpoint.keep(count.data(), 1);
    launcher.count_in_shared(count.data(), options);
    return snapshot_in(folder).work.shared_layout.at(1).value.find("-G") != std::string::npos;
  };
  CHECK(is_debug(per_thread_part()));
  CHECK_FALSE(is_debug(legacy_part()));
}

TEST_CASE("ranges go on from a checkpoint with their device and host memory", "[api_error]") {
  require_gpu();
  constexpr std::size_t count = 3001;
  const scratch_folder folder;
  const stream own;
  for (unsigned restart = 0;; ++restart) {
    const counters visits = zeros(count);
    std::uint64_t queued = 0;
    chunked::options options = saving(folder, 12);
    options.checkpoint.every = restart % 2 == 0 ? 0s : 1h;
    options.checkpoint.keep(visits.data(), count).keep(&queued, 1);
    const auto run = [&](unsigned multiple) {
      return chunked::for_each_range(chunked::items{count, own.get()}.multiple_of(multiple),
                                     options, [&](std::uint64_t begin, std::uint64_t end) {
                                       queued += end - begin;
                                       count_on_stream(visits.data(), begin, end, own.get());
                                     });
    };
    if (restart == 1) check_error(chunked::failure::checkpoint, "the multiple is", [&] { run(5); });
    const chunked::report report = run(4);
    REQUIRE(report.restored == (restart > 0));
    if (report.outcome == chunked::outcome::cancelled) continue;
    CHECK(restart > 1);
    CHECK(queued == count);
    CHECK(cudaGetLastError() == cudaSuccess);
    CHECK(all_equal(visits.to_vector(), 1U));
    return;
  }
}

TEST_CASE("device and managed and pinned buffers are used after the stream's earlier work",
          "[api_error]") {
  require_gpu();
  const std::string kind = GENERATE("device", "managed", "pinned");
  void* memory = nullptr;
  constexpr std::size_t bytes = 3 * sizeof(unsigned);
  REQUIRE((kind == "device"    ? cudaMalloc(&memory, bytes)
           : kind == "managed" ? cudaMallocManaged(&memory, bytes)
                               : cudaMallocHost(&memory, bytes)) == cudaSuccess);
  auto* const words = static_cast<unsigned*>(memory);
  const scratch_folder folder;
  const stream own;
  const auto run = [&](unsigned input, unsigned kept, std::uint64_t slices) {
    write_after(0s, words, 0, own.get());
    write_after(20ms, words + 1, kept, own.get());
    write_after(20ms, words + 2, input, own.get());
    chunked::options options = saving(folder, slices);
    options.checkpoint.keep(words, 2).input(words + 2, 1);
    return count_in_shared(words, 1, own.get(), options);
  };
  run(7, 41, 1);
  check_error(chunked::failure::checkpoint, "content of input 1", [&] { run(8, 0, 1); });
  CHECK(run(7, 0, UINT64_MAX).restored);
  std::vector<unsigned> found(3);
  REQUIRE(cudaMemcpy(found.data(), words, bytes, cudaMemcpyDefault) == cudaSuccess);
  CHECK(found == std::vector<unsigned>{1, 41, 7});
  CHECK((kind == "pinned" ? cudaFreeHost(memory) : cudaFree(memory)) == cudaSuccess);
}

TEST_CASE("a __device__ variable is kept by its name") {
  require_gpu();
  const scratch_folder folder;
  const auto run = [&](unsigned value, std::uint64_t slices) {
    const counters counts = zeros(1);
    write_after(0s, address_of_device_variable() + 3, value, nullptr);
    chunked::options options = saving(folder, slices);
    options.checkpoint.keep(counts.data(), 1).keep(device_variable(), 4);
    return count_in_shared(counts.data(), 1, nullptr, options);
  };
  run(41, 1);
  CHECK(run(0, UINT64_MAX).restored);
  unsigned found = 0;
  REQUIRE(cudaMemcpy(&found, address_of_device_variable() + 3, sizeof found, cudaMemcpyDefault) ==
          cudaSuccess);
  CHECK(found == 41);
}

TEST_CASE("a count in bytes for a typed device buffer is refused") {
  require_gpu();
  const scratch_folder folder;
  const counters counts = zeros(100);
  chunked::options options = saving(folder);
  options.checkpoint.keep(counts.data(), 100 * sizeof(unsigned));
  check_misuse("1600 bytes reaches past its allocation, which ends after 400",
               [&] { count_in_shared(counts.data(), 100, nullptr, options); });
}

TEST_CASE("saving and restoring wait for no other stream", "[huge]") {
  require_gpu();
  const scratch_folder folder;
  const counters counts = zeros(1'000'000);
  const counters other_value = zeros(1);
  const stream own;
  const stream other;
  const auto run = [&](std::uint64_t slices) {
    chunked::options options = saving(folder, slices);
    options.checkpoint.every = 0s;
    options.checkpoint.keep(counts.data(), counts.size());
    return count_in_shared(counts.data(), 10, own.get(), options);
  };
  run(1);
  write_after(2s, other_value.data(), 1, other.get());
  CHECK(run(UINT64_MAX).restored);
  CHECK(cudaStreamQuery(other.get()) == cudaErrorNotReady);
  REQUIRE(cudaStreamSynchronize(other.get()) == cudaSuccess);
}

// The fault ends CUDA for the process, so this test is hidden and CTest runs it by itself.
TEST_CASE("an out-of-bounds write is a kernel fault and the checkpoint survives",
          "[.stray][fault]") {
  require_gpu();
  constexpr unsigned blocks = 1'000'000;
  constexpr unsigned bad_block = 800'000;
  const scratch_folder folder;
  const counters counts = zeros(blocks);
  chunked::options options = saving(folder);
  options.budget = 5ms;
  options.checkpoint.every = 0s;
  options.checkpoint.keep(counts.data(), blocks);
  try {
    write_out_of_bounds(counts.data(), blocks, bad_block, options);
    FAIL("the job did not die");
  } catch (const chunked::error& death) {
    const std::string message = death.what();
    CAPTURE(message);
    CHECK(death.kind() == chunked::failure::kernel_fault);
    CHECK(death.code() == cudaErrorIllegalAddress);
    CHECK_THAT(message, ContainsSubstring("stray_write(") &&
                            ContainsSubstring("compute-sanitizer") &&
                            ContainsSubstring("The last checkpoint, " + folder.path("c")) &&
                            !ContainsSubstring("cannot be sure"));
    const std::string play = "In play: blocks ";
    REQUIRE_THAT(message, ContainsSubstring(play));
    const std::string range = message.substr(message.find(play) + play.size());
    CHECK(std::stoul(range) > 0);
    CHECK(std::stoul(range) <= bad_block);
    CHECK(std::stoul(range.substr(range.find("to ") + 3)) >= bad_block);
  }
  CHECK(snapshot_in(folder).work.done() > 0);
}

}  // namespace
}  // namespace test
