#pragma once

// Optional: no other header includes this one, and a program that does must link MPI 3.0 or later.
// MS-MPI will do too: it says that it is version 2.0, but has every call that is used here.

#include <chunked/chunked.hpp>
#include <chunked/detail/sharing/mpi_channel.hpp>
#include <chunked/detail/sharing/mpi_window.hpp>

#include <mpi.h>

#include <memory>

namespace chunked::mpi {

/// This rank's handle on jobs that all ranks of the communicator share. The call is collective, and
/// a process makes one such call at a time. The handle may outlive the communicator and MPI.
/// @param ranks An intracommunicator that this rank is part of.
/// @throws error `misuse` for any other, or unless MPI has been initialised and not finalised.
[[nodiscard]] inline work_share share(MPI_Comm ranks) {
  int has_begun = 0;
  int has_ended = 0;
  MPI_Initialized(&has_begun);
  MPI_Finalized(&has_ended);
  if (has_begun == 0 || has_ended != 0) {
    throw error(failure::misuse,
                "mpi::share() needs MPI. Call it between MPI_Init_thread and MPI_Finalize.");
  }
  int joins_groups = 0;
  MPI_Comm own = MPI_COMM_NULL;
  if (ranks == MPI_COMM_NULL || MPI_Comm_test_inter(ranks, &joins_groups) != MPI_SUCCESS ||
      joins_groups != 0 || MPI_Comm_dup(ranks, &own) != MPI_SUCCESS) {
    throw error(failure::misuse,
                "mpi::share() cannot duplicate its communicator. Give it an intracommunicator that "
                "this rank is part of, such as MPI_COMM_WORLD.");
  }
  return detail::share_through(
      std::make_shared<detail::mpi_channel>(detail::mpi_windows::of_process().make(own)));
}

}  // namespace chunked::mpi
