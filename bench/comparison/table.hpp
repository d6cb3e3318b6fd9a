#pragma once

#include "samples.hpp"
#include "workload.hpp"

#include <ostream>

namespace bench {

/// Every method, with a row for each workload and budget.
void print_full_table(std::ostream& out, machine& device, const samples& runs);

/// The rewritten kernels against their targets, at each budget that has some.
void print_summary(std::ostream& out, machine& device, const samples& runs);

}  // namespace bench
