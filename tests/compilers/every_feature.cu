// Instantiates all of the library, for a compiler to complain about. With a GPU, it checks each
// job's result. Without one, it checks that each is refused.

#include <chunked/chunked.cuh>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <filesystem>
#include <vector>

namespace {

constexpr unsigned blocks = 4;
constexpr unsigned threads = 64;
constexpr unsigned count = blocks * threads;
constexpr unsigned steps = 100;

__global__ void by_block(unsigned* out, float step, chunked::slice slice = {}) {
  slice.enter();
  __shared__ unsigned shared_steps;
  if (!slice.resumed() && threadIdx.x == 0) shared_steps = 0;
  __syncthreads();
  slice.loop(0U, 2 * steps, 2, [=](unsigned /*i*/) {
    if (threadIdx.x == 0) shared_steps += static_cast<unsigned>(step);
  });
  __syncthreads();
  out[blockIdx.x * blockDim.x + threadIdx.x] = shared_steps;
}

__global__ void by_warp(unsigned* out, chunked::compact_slice slice = {}) {
  slice.enter();
  unsigned taken = 0;
  slice.per_warp().repeat(
      [](unsigned& own, chunked::loop_break stop) {
        if (++own == steps) return stop();
      },
      taken);
  if (slice.grid_size().x != blocks) slice.stop_early();
  out[slice.block_index().x * blockDim.x + threadIdx.x] = taken;
}

__global__ void by_grid(unsigned* out, chunked::slice slice = {}) {
  slice.enter();
  unsigned taken = 0;
  slice.per_grid().loop(0, std::size_t{steps}, [](auto /*i*/, unsigned& own) { ++own; }, taken);
  out[blockIdx.x * blockDim.x + threadIdx.x] = taken;
}

__global__ void without_slice(unsigned* out, unsigned length) {
  volatile unsigned& own = out[blockIdx.x * blockDim.x + threadIdx.x];
  for (unsigned i = 0; i < length; ++i) own = own + 1;
}

struct add_steps {
  unsigned* out;
  __device__ void operator()(std::uint64_t index) const { out[index] += steps; }
};

__global__ void add_steps_from(unsigned* out) { out[blockIdx.x] += steps; }

bool are_right(const std::vector<unsigned>& results) {
  return std::all_of(results.begin(), results.end(), [](unsigned one) { return one == steps; });
}

chunked::options stressed() {
  chunked::options options;
  options.stress = true;
  options.on_progress = chunked::progress_bar("job");
  return options;
}

template <class Job>
bool works_on_gpu(const Job& job) {
  std::vector<unsigned> results(count);
  unsigned* out = nullptr;
  cudaMalloc(&out, count * sizeof(unsigned));
  cudaMemset(out, 0, count * sizeof(unsigned));
  try {
    if (job(out).outcome != chunked::outcome::finished) return false;
  } catch (const chunked::error& problem) {
    if (chunked::best_device()) throw;
    return problem.kind() == chunked::failure::no_device;
  }
  cudaMemcpy(results.data(), out, count * sizeof(unsigned), cudaMemcpyDeviceToHost);
  return are_right(results);
}

chunked::report cancel_and_restore(unsigned* out, const std::filesystem::path& file) {
  chunked::options options = stressed();
  options.checkpoint.path = file;
  if (out != nullptr) options.checkpoint.keep(out, count);
  options.on_progress = [&](const chunked::progress& /*update*/) { options.control.cancel(); };
  chunked_launch({blocks, threads}, options, by_block, out, 1.0F);
  options.on_progress = {};
  options.control.reset();
  chunked::report report = chunked_launch({blocks, threads}, options, by_block, out, 1.0F);
  if (!report.restored) report.outcome = chunked::outcome::cancelled;
  return report;
}

bool works_on_cpu() {
  std::vector<unsigned> results(count);
  chunked::options options = stressed();
  options.share = chunked::work_share::between_threads(1).front();
  const chunked::cancel_on_signals guard(options.control);
  chunked::for_each_cpu(count, options, [&](std::uint64_t index) { results[index] += steps; });
  return are_right(results);
}

int first_failure(const std::filesystem::path& checkpoint_file) {
  const chunked::launch_shape shape{blocks, threads};
  const bool passed[] = {
      works_on_cpu(),
      works_on_gpu([&](unsigned* out) { return cancel_and_restore(out, checkpoint_file); }),
      works_on_gpu([&](unsigned* out) { return chunked_launch(shape, stressed(), by_warp, out); }),
      works_on_gpu([&](unsigned* out) {
        return chunked_launch(shape.cooperative(), stressed(), by_grid, out);
      }),
      works_on_gpu([&](unsigned* out) {
        return chunked_launch(shape, stressed(), without_slice, out, steps);
      }),
      works_on_gpu(
          [&](unsigned* out) { return chunked::enqueue(shape, stressed(), by_warp, out).wait(); }),
      works_on_gpu(
          [&](unsigned* out) { return chunked::enqueue(shape, without_slice, out, steps).wait(); }),
      works_on_gpu([](unsigned* out) { return chunked::for_each(count, add_steps{out}); }),
      works_on_gpu([](unsigned* out) {
        return chunked::for_each_range(count, [=](std::uint64_t begin, std::uint64_t end) {
          add_steps_from<<<static_cast<unsigned>(end - begin), 1>>>(out + begin);
        });
      })};
  chunked::free_idle_memory();
  const bool* const failed = std::find(std::begin(passed), std::end(passed), false);
  return failed == std::end(passed) ? 0 : static_cast<int>(failed - passed) + 1;
}

}  // namespace

int main(int /*count*/, char** arguments) {
  try {
    return first_failure(std::filesystem::path(arguments[0]).concat(".checkpoint"));
  } catch (const std::exception& problem) {
    std::puts(problem.what());
    return 100;
  }
}
