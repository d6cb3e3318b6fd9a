// mpirun -n RANKS claim_latency: what an addition to the shared counters takes. All ranks but the
// first add without a break, while the first stays inside MPI. With one such rank that is the
// latency, and with many the rate at which the counters can answer.
//
// For TCP on one machine, give Open MPI's mpirun:
//   --mca pml ob1 --mca osc pt2pt --mca btl tcp,self --mca btl_tcp_if_include lo

#include <chunked/detail/sharing/shared_counters.hpp>
#include <chunked/mpi.hpp>

#include <benchmark/benchmark.h>
#include <mpi.h>

#include <iostream>

namespace {

constexpr int additions = 20'000;

/// Returns when all ranks are done.
void add_all(const chunked::work_share& share) {
  chunked::detail::channel& line = *chunked::detail::access::contents(share).channel;
  chunked::detail::shared_counters counts(line);
  chunked::detail::counter_values claim;
  claim.claimed = 1;
  for (int i = 0; i < additions && line.index() != 0; ++i) {
    counts.add(claim);
    while (!counts.collect(chunked::duration::zero())) continue;
  }
  MPI_Barrier(MPI_COMM_WORLD);
}

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): mpirun reports it
int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (ranks < 2 || argc > 1) {
    std::cerr << "usage: mpirun -n RANKS claim_latency, with at least 2 ranks\n";
    MPI_Finalize();
    return 2;
  }
  constexpr int repetitions = 5;
  const chunked::work_share share = chunked::mpi::share(MPI_COMM_WORLD);
  add_all(share);
  if (rank == 0) {
    const auto measure = [&](benchmark::State& state) {
      for ([[maybe_unused]] auto iteration : state) {
        const double began = MPI_Wtime();
        add_all(share);
        const double each = (MPI_Wtime() - began) / additions;
        state.SetIterationTime(each);
        state.counters["us_at_counters"] = each / (ranks - 1) * 1e6;
      }
    };
    benchmark::RegisterBenchmark("claim_latency", measure)
        ->Iterations(1)
        ->Repetitions(repetitions)
        ->ReportAggregatesOnly()
        ->UseManualTime()
        ->Unit(benchmark::kMicrosecond);
    benchmark::Initialize(&argc, argv);
    benchmark::RunSpecifiedBenchmarks();
  } else {
    for (int i = 0; i < repetitions; ++i) add_all(share);
  }
  MPI_Finalize();
  return 0;
}
