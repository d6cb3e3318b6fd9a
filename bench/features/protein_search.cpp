#include "protein_search.hpp"

#include "whole_jobs.hpp"

#include <protein_search/fasta.hpp>
#include <protein_search/search.hpp>

#include <algorithm>
#include <chrono>

namespace bench {
namespace {

using protein::sequences;

void compare_search(benchmark::State& state, const sequences& queries, const sequences& database,
                    int copies, const chunked::options& options) {
  sequences subjects;
  for (int copy = 0; copy < copies; ++copy) {
    subjects.insert(subjects.end(), database.begin(), database.end());
  }
  const auto search = [&](protein::launch_mode mode, protein::search_result& result) {
    return time_launches(
        [&] { result = protein::search_on_gpu(queries, subjects, options, mode); });
  };
  for ([[maybe_unused]] auto iteration : state) {
    protein::search_result once;
    protein::search_result in_slices;
    const launch_times single = search(protein::launch_mode::single, once);
    const launch_times sliced = search(protein::launch_mode::sliced, in_slices);
    if (in_slices.scores != once.scores) state.SkipWithError("the scores differ");
    report_comparison(state, single, sliced, in_slices.report);
    state.counters["G_cells_per_s"] = protein::count_residues(queries) *
                                      protein::count_residues(subjects) / sliced.span.count() / 1e9;
  }
}

/// One sequence of the first `length` residues.
protein::sequence joined(const sequences& parts, std::size_t length) {
  protein::sequence whole;
  for (const protein::sequence& part : parts) {
    whole.residues.insert(whole.residues.end(), part.residues.begin(), part.residues.end());
  }
  whole.residues.resize(length);
  return whole;
}

void add(const char* name, const sequences& queries, const sequences& database, int copies,
         const chunked::options& options = {}) {
  as_whole_jobs(benchmark::RegisterBenchmark(name, [=](benchmark::State& state) {
    compare_search(state, queries, database, copies, options);
  }));
}

}  // namespace

void register_protein_search(const std::string& query_path, const std::string& database_path) {
  const sequences queries = protein::read_fasta_file(query_path);
  const sequences database = protein::read_fasta_file(database_path);

  const sequences longest{*std::max_element(
      queries.begin(), queries.end(),
      [](const auto& a, const auto& b) { return a.residues.size() < b.residues.size(); })};
  sequences ordinary;
  for (const protein::sequence& query : queries) {
    const std::size_t length = query.residues.size();
    if (length >= 100 && length <= 1000 && ordinary.size() < 64) ordinary.push_back(query);
  }

  add("search/longest_query/copies:1", longest, database, 1);
  add("search/longest_query/copies:20", longest, database, 20);
  add("search/ordinary_queries/copies:20", ordinary, database, 20);
  add("search/ordinary_queries/copies:20/budget_ms:16", ordinary, database, 20,
      {std::chrono::milliseconds(16)});
  add("search/long_pair/budget_ms:16", {joined(queries, 40'000)}, {joined(database, 40'000)}, 1,
      {std::chrono::milliseconds(16)});
}

}  // namespace bench
