#pragma once

#include <protein_search/scoring.hpp>

#include <vector>

namespace protein {

/// The score of the best local alignment.
int align_on_cpu(const std::vector<residue>& rows, const std::vector<residue>& columns);

}  // namespace protein
