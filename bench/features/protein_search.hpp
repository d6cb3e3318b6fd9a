#pragma once

#include <string>

namespace bench {

/// Adds the benchmarks of the protein search, on MMseqs2's example queries and database.
void register_protein_search(const std::string& query_path, const std::string& database_path);

}  // namespace bench
