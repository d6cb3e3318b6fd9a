#include <protein_search/cpu_align.hpp>
#include <protein_search/search.hpp>

#include <cstdint>

namespace protein {
namespace {

/// The sequences as one input for a checkpoint, each followed by a value that no residue has.
std::vector<residue> join(const sequences& all) {
  std::vector<residue> joined;
  for (const sequence& one : all) {
    joined.insert(joined.end(), one.residues.begin(), one.residues.end());
    joined.push_back(alphabet_size);
  }
  return joined;
}

}  // namespace

search_result search_on_cpu(const sequences& queries, const sequences& subjects,
                            const chunked::options& options) {
  search_result result;
  result.scores.resize(queries.size() * subjects.size());
  chunked::options declared = options;
  std::vector<residue> all_queries;
  std::vector<residue> all_subjects;
  if (!options.checkpoint.path.empty()) {
    all_queries = join(queries);
    all_subjects = join(subjects);
    declared.checkpoint.keep(result.scores.data(), result.scores.size())
        .input(all_queries.data(), all_queries.size())
        .input(all_subjects.data(), all_subjects.size());
  }
  result.report = chunked::for_each_cpu(result.scores.size(), declared, [&](std::uint64_t pair) {
    result.scores[pair] = align_on_cpu(queries[pair / subjects.size()].residues,
                                       subjects[pair % subjects.size()].residues);
  });
  return result;
}

}  // namespace protein
