#pragma once

#include "workload.hpp"

#include <vector>

namespace bench {

void add_block_workloads(std::vector<workload_entry>& entries);
void add_loop_workloads(std::vector<workload_entry>& entries);
void add_matrix_product(std::vector<workload_entry>& entries);
void add_protein_search(std::vector<workload_entry>& entries);
void add_shapes(std::vector<workload_entry>& entries);

}  // namespace bench
