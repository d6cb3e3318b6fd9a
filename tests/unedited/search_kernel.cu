// The protein search's unedited kernel alone, whose PTX the interpreter runs.

#include <protein_search/search_kernel.cuh>

namespace test {

extern void (*const search_kernel)(protein::search_task);
void (*const search_kernel)(protein::search_task) = protein::score_pairs;

}  // namespace test
