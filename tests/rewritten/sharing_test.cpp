// Rewritten kernels that threads share, each with an interpreted device of its own.

#include <ptx/restarts.hpp>
#include <support/matchers.hpp>
#include <support/thread_participants.hpp>

#include <catch2/catch_test_macros.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

namespace test::sharing_tests {
namespace {

/// Each block adds to a word of its own, by all three of its indices.
std::string kernel_in_three_dimensions() {
  return kernel_text(
      "mov.u32 %r0, %ctaid.z; mov.u32 %r1, %ctaid.y; mad.lo.u32 %r0, %r0, 4, %r1;"
      "mad.lo.u32 %x, %r0, 5, %id; mad.wide.u32 %mine, %x, 4, %out;" +
      repeated());
}

const kernel_case sixty_blocks{"main", {{5, 4, 3}, 1, 0, cudaStreamLegacy}, 40, {0}, 60};

/// Returns the sum of three participants' outputs.
words share(const std::string& path, std::uint64_t slices, chunked::outcome expected) {
  std::array<words, 3> parts;
  std::array<chunked::report, 3> reports;
  on_threads(chunked::work_share::between_threads(3),
             [&](std::size_t index, const chunked::work_share& handle) {
               interpreted_cuda cuda(test_gpu(static_cast<unsigned>(index)));
               interpreted_module module(cuda, kernel_in_three_dimensions());
               chunked::options options = saving_to(path, slices);
               options.share = handle;
               parts[index] = module.run_job(sixty_blocks, options);
               reports[index] = module.report();
             });
  for (const chunked::report& report : reports) CHECK(report.outcome == expected);
  for (std::size_t i = 0; i < parts[0].size(); ++i) parts[0][i] += parts[1][i] + parts[2][i];
  return parts[0];
}

TEST_CASE("three threads that share a rewritten kernel give one launch's output") {
  CHECK(share("", UINT64_MAX, chunked::outcome::finished) ==
        job_comparison(kernel_in_three_dimensions(), sixty_blocks).expected());
}

TEST_CASE("a shared rewritten kernel goes on from its folder") {
  const scratch_folder folder;
  for (int life = 0; life < 3; ++life) share(folder.path("c"), 4, chunked::outcome::cancelled);
  CHECK(folder.has("c"));
  CHECK(share(folder.path("c"), UINT64_MAX, chunked::outcome::finished) ==
        job_comparison(kernel_in_three_dimensions(), sixty_blocks).expected());
  CHECK(folder.names().empty());
}

TEST_CASE("a cooperative kernel, and one that runs as one launch, are refused a share") {
  const auto check_refused = [](const std::string& cause, const std::string& body,
                                bool is_cooperative) {
    interpreted_cuda cuda(test_gpu());
    interpreted_module module(cuda, kernel_text(body));
    kernel_case kernel = main_kernel(2, 1, 5);
    kernel.config.cooperative = is_cooperative;
    chunked::options options = stressed(chunked::suspend_in::every_loop);
    options.share = chunked::work_share::between_threads(1)[0];
    check_misuse(cause, [&] { module.run_job(kernel, options); });
    CHECK(cuda.launches().empty());
  };
  check_refused("a cooperative launch cannot be shared", repeated(), true);
  check_refused("runs as one launch", "mov.u32 %x, %total_smem_size;", false);
}

}  // namespace
}  // namespace test::sharing_tests
