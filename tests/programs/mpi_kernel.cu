// Ranks share a kernel on GPU 0. Each prints "same" if their merged result has the bits of one
// plain launch, and it has done a part of the work.
//
//   mpi_kernel                 The kernel takes a slice.
//   mpi_kernel PATH            It takes none, and has a checkpoint.
//   mpi_kernel PATH cancel     The same, but each rank prints "cancelled" after a few slices.

#include <device_array.hpp>
#include <sharing/orbit_kernel.cuh>
#include <support/observer.hpp>

#include <chunked/chunked.cuh>
#include <chunked/mpi.hpp>

#include <mpi.h>

#include <algorithm>
#include <iostream>
#include <string>
#include <vector>

namespace {

__global__ void plain_orbit(float* out, int steps) {
  const unsigned id = blockIdx.x * blockDim.x + threadIdx.x;
  float x = static_cast<float>(id % 1000) * 1e-3F;
  for (int i = 0; i < steps; ++i) x = fmaf(x, x, -1.9F);
  out[id] += x + 3;
}

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): the test then fails
int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  constexpr int blocks = 40'000;
  constexpr int threads = 128;
  constexpr int size = blocks * threads;
  constexpr int steps = 200'000;
  std::vector<float> merged(size);
  const example::device_array<float> whole(merged);
  const example::device_array<float> part(merged);
  const bool is_edited = argc == 1;
  if (is_edited) {
    test::orbit_kernel<chunked::slice><<<blocks, threads>>>(whole.data(), steps);
  } else {
    plain_orbit<<<blocks, threads>>>(whole.data(), steps);
  }
  const std::vector<float> expected = whole.to_vector();

  chunked::options options{chunked::duration{4e-3}, {}, [](const chunked::warning&) {}};
  options.share = chunked::mpi::share(MPI_COMM_WORLD);
  if (!is_edited) options.checkpoint = {argv[1]};
  options.checkpoint.keep(part.data(), size);
  if (argc > 2) test::cancel_after(options, 2);
  const chunked::report report =
      is_edited ? chunked_launch({blocks, threads}, options, test::orbit_kernel<chunked::slice>,
                                 part.data(), steps)
                : chunked_launch({blocks, threads}, options, plain_orbit, part.data(), steps);
  const std::vector<float> own = part.to_vector();
  MPI_Allreduce(own.data(), merged.data(), size, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
  const auto done = size - std::count(own.begin(), own.end(), 0.0F);
  std::cerr << std::to_string(done / threads) + " blocks in " + std::to_string(report.slices) +
                   " slices\n";
  const std::string verdict = merged == expected && done > 0 ? "same\n" : "different\n";
  std::cout << (report.restored ? "restored, " : "") +
                   (report.outcome == chunked::outcome::cancelled ? "cancelled\n" : verdict)
            << std::flush;
  MPI_Finalize();
  return 0;
}
