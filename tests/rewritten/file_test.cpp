// The files of format version 3.

#include <checkpoint/fixtures.hpp>
#include <ptx/restarts.hpp>
#include <support/matchers.hpp>
#include <support/thread_participants.hpp>

#include <chunked/detail/checkpoint/format.hpp>

#include <catch2/catch_test_macros.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <string>
#include <utility>

namespace test::file_tests {
namespace {

using chunked::detail::snapshot;

std::string fixture_kernel() { return read_file(fixture_folder() + "/v3_kernel.ptx"); }

kernel_case fixture_case() {
  kernel_case kernel = main_kernel(6, 4, 5);
  kernel.input = {9};
  return kernel;
}

TEST_CASE("a version 3 file opens, wherever the job suspends") {
  for (const auto loops : {chunked::suspend_in::every_loop, chunked::suspend_in::outer_loops}) {
    // The plain launch has changed its own module's variable.
    const job_comparison plain(fixture_kernel(), fixture_case());
    interpreted_cuda cuda(test_gpu());
    interpreted_module module(cuda, fixture_kernel());
    words found;
    finish_fixture("v3_launch.ckpt", [&](chunked::options options) {
      options.suspend_in = loops;
      // Far enough for some threads to be in each loop.
      if (std::exchange(options.on_progress, nullptr)) cancel_after(options, 12);
      found = module.run_job(fixture_case(), options);
      return module.report();
    });
    CHECK(found == plain.expected());
  }
}

/// Returns the sum of two participants' outputs.
words share_fixture_job(const std::string& path, std::uint64_t slices) {
  std::array<words, 2> parts;
  const std::string ptx = fixture_kernel();
  on_threads(chunked::work_share::between_threads(2),
             [&](std::size_t index, const chunked::work_share& share) {
               interpreted_cuda cuda(test_gpu());
               chunked::options options = saving_to(path, slices);
               options.share = share;
               parts[index] = interpreted_module(cuda, ptx).run_job(fixture_case(), options);
             });
  for (std::size_t i = 0; i < parts[0].size(); ++i) parts[0][i] += parts[1][i];
  return parts[0];
}

TEST_CASE("a version 3 folder of a shared job opens") {
  const scratch_folder folder;
  if (const char* const target = std::getenv("NEW_FIXTURES")) {
    share_fixture_job(folder.path("c"), 12);
    keep_shared_fixture(folder.path("c"), std::string(target) + "/v3_shared");
  }
  open_shared_fixture("v3_shared", folder.path("c"));
  for (const char* const name : {"c/participant-0", "c/participant-1"})
    CHECK(!snapshot_at(folder.path(name)).work.suspended.empty());
  CHECK(share_fixture_job(folder.path("c"), UINT64_MAX) ==
        job_comparison(fixture_kernel(), fixture_case()).expected());
  CHECK(folder.names().empty());
}

void write_file(const std::string& path, const snapshot& content) {
  std::ofstream file(path, std::ios::binary);
  write_snapshot(content, [&](const void* bytes, std::size_t size) {
    file.write(static_cast<const char*>(bytes), static_cast<std::streamsize>(size));
  });
}

/// A file as another release might write it, with one thread whose registers %x and %i are 1000
/// and 7.
class made_file {
 public:
  explicit made_file(const std::string& body) : jobs_(kernel_text(body), main_kernel(1, 1, 50)) {
    jobs_.module.run_job(main_kernel(1, 1, 50), saving_to(folder_.path("c"), 1));
    content_ = snapshot_at(folder_.path("c"));
  }

  unsigned go_on_from(const std::string& statement, const std::string& index = "%i in 2") {
    content_.work.rewritten = {
        {}, {}, {{statement, {{index, 4}, {"%unused in 1", 4}, {"%x in 1", 4}}}}, {}};
    // The thread, its statement and its span; the values; and the count of addresses.
    const std::array<std::uint32_t, 8> record{0, 0, 0, 0, 7, 5, 1000, 0};
    content_.work.records.resize(sizeof record);
    std::memcpy(content_.work.records.data(), record.data(), sizeof record);
    const std::string path = folder_.path("from " + statement + index);
    write_file(path, content_);
    return jobs_.module.run_job(main_kernel(1, 1, 50), saving_to(path))[0];
  }

 private:
  scratch_folder folder_;
  job_comparison jobs_;
  snapshot content_;
};

TEST_CASE("a restore compiles a way back in at any statement that the file names") {
  // The loop is statements 10 to 14, and the 43 iterations from 7 on add 129 and 215.
  made_file file(repeated("add.u32 %x, %x, 3; add.u32 %x, %x, 5;"));
  CHECK(file.go_on_from("10") == 1344);
  CHECK(file.go_on_from("11") == 1341);
  CHECK(file.go_on_from("12") == 1336);
  CHECK(file.go_on_from("13") == 1344);
  CHECK(file.go_on_from("15") == 1000);
  check_error(chunked::failure::checkpoint, "lacks a way back in at statement \"99\"",
              [&] { file.go_on_from("99"); });
  check_error(chunked::failure::checkpoint, "lacks a value for \"%i in 2\"",
              [&] { file.go_on_from("11", "%j in 2"); });
}

TEST_CASE("no way back in parts a product from its sum") {
  made_file file(
      repeated("mov.b32 %f0, %x; mul.f32 %f1, %f0, %f0; add.f32 %f2, %f1, %f0; mov.b32 %x, %f2;"));
  check_error(chunked::failure::checkpoint, "lacks a way back in at statement \"12\"",
              [&] { file.go_on_from("12"); });
}

TEST_CASE("a rewritten kernel refuses the file of one that takes a slice") {
  const scratch_folder folder;
  job_comparison jobs(kernel_text(repeated()), main_kernel(4, 1, 50));
  jobs.module.run_job(main_kernel(4, 1, 50), saving_to(folder.path("c"), 1));
  snapshot content = snapshot_at(folder.path("c"));
  content.work.rewritten.reset();
  content.work.suspended.clear();
  write_file(folder.path("c"), content);
  check_error(chunked::failure::checkpoint, "belongs to a kernel that takes a slice",
              [&] { jobs.job_matches(saving_to(folder.path("c"))); });
}

TEST_CASE("records that do not fit their lists are refused, and nothing is changed") {
  const scratch_folder folder;
  const auto check_refused = [&](const auto& change) {
    snapshot content = snapshot_at(fixture_folder() + "/v3_launch.ckpt");
    if (content.work.rewritten) change(content.work, *content.work.rewritten);
    write_file(folder.path("c"), content);
    const std::string before = folder.read("c");
    interpreted_cuda cuda(test_gpu());
    interpreted_module module(cuda, fixture_kernel());
    chunked::options options = saving_to(folder.path("c"));
    options.checkpoint.tag = "fixture";
    check_error(chunked::failure::checkpoint, "a position that this job cannot have",
                [&] { module.run_job(fixture_case(), options); });
    CHECK(all_equal(words(module.variable("tallies"), module.variable("tallies") + 24), 0U));
    CHECK((folder.read("c") == before));
  };
  check_refused([](auto& work, auto& /*names*/) { work.records.pop_back(); });
  check_refused([](auto& work, auto& /*names*/) { work.records.emplace_back(); });
  check_refused([](auto& work, auto& /*names*/) { ++work.suspended[0].threads; });
  check_refused([](auto& /*work*/, auto& names) { names.statements.pop_back(); });
  check_refused([](auto& /*work*/, auto& names) { names.regions.pop_back(); });
  check_refused([](auto& /*work*/, auto& names) { names.regions[0] = "elsewhere"; });
  check_refused([](auto& /*work*/, auto& names) { names.variables[0].content.pop_back(); });
}

}  // namespace
}  // namespace test::file_tests
