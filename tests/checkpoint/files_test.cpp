// What a job does with damaged files and a failing disk.

#include <checkpoint/counting_job.hpp>
#include <support/run_saved.hpp>

#include <chunked/detail/cpu/cpu_executor.hpp>

#include <catch2/generators/catch_generators.hpp>

#include <atomic>
#include <future>

namespace test {
namespace {

using namespace chunked::detail;
using chunked::warning_cause;
using std::filesystem::path;
using names = std::set<std::string>;

void damage(const scratch_folder& folder, const std::string& name) {
  std::string file = folder.read(name);
  file[file.size() / 2] ^= 1;
  folder.write(name, file);
}

TEST_CASE("a damaged file falls back to the one before it with a warning") {
  const scratch_folder folder;
  const double earlier = counting_job(folder).run_part();
  const std::string first = folder.read("c");
  REQUIRE(counting_job(folder).run_part() > earlier);
  REQUIRE(folder.names() == names{"c", "c.prev"});
  damage(folder, "c");

  counting_job middle(folder);
  middle.run_part();
  CHECK_THAT(middle.seen.said(warning_cause::checkpoint_damaged),
             ContainsSubstring(folder.path("c") + " has a wrong checksum"));
  CHECK((folder.read("c.prev") == first));

  counting_job last(folder);
  CHECK(last.run().restored);
  CHECK(all_equal(last.visits, 1));
  CHECK(last.seen.warnings.empty());
}

TEST_CASE("without a sound file the job is refused") {
  const scratch_folder folder;
  counting_job(folder).run_part();
  counting_job job(folder);
  SECTION("both damaged") {
    counting_job(folder).run_part();
    damage(folder, "c");
    folder.write("c.prev", folder.read("c.prev").substr(0, 500));
    check_refused(job, folder, "wrong checksum, and " + folder.path("c.prev") + " is shorter");
  }
  SECTION("some other file") {
    folder.write("c", GENERATE("", "the user's thesis"));
    check_refused(job, folder, "no checkpoint is sound");
  }
  SECTION("a newer format is no damage") {
    counting_job(folder).run_part();
    std::string file;
    const byte_sink sink = [&](const void* bytes, std::size_t size) {
      file.append(static_cast<const char*>(bytes), size);
    };
    field_writer out(sink);
    out.numbers(format_magic, format_version + 1);
    out.checksum();
    folder.write("c", file);
    check_refused(job, folder, "format version 4, which needs a newer release");
  }
}

TEST_CASE("removing the file starts the job afresh") {
  const scratch_folder folder;
  counting_job(folder).run_part();
  counting_job(folder).run_part();
  // A kill may have left a part of a save, or all of it.
  const std::size_t written = GENERATE(0U, 100U, 1'000'000U);
  if (written != 0) folder.write("c.tmp", folder.read("c").substr(0, written));
  std::filesystem::remove(folder.path("c"));
  counting_job job(folder);
  cancel_after(job.options, 1);
  CHECK_FALSE(job.run().restored);
  CHECK(folder.names() == names{"c"});
}

TEST_CASE("a path that cannot be written fails before any work") {
  const scratch_folder folder;
  folder.write("file", "");
  std::filesystem::create_directories(folder.path("blocked.tmp/inner"));
  const auto [name, message] = GENERATE(table<std::string, std::string>({
      {"missing/c", "No such file"},
      {"file/c", "Not a directory"},
      {"", "is a folder"},
      {"blocked.tmp", "is a folder"},
      {"blocked", "cannot read or write"},
      {std::string(300, 'x'), "too long"},
  }));
  counting_job job(folder);
  job.options.checkpoint.path = folder.path(name);
  check_error(chunked::failure::checkpoint, message, [&] { job.run(); });
  CHECK(all_equal(job.visits, 0));
  CHECK(folder.names() == names{"file", "blocked.tmp"});
}

TEST_CASE("a second job on a path is refused however the path is spelt") {
  const scratch_folder folder;
  std::filesystem::create_symlink(".", folder.path("link"));
  counting_job outer(folder);
  outer.options.on_progress = [&](const chunked::progress&) {
    counting_job inner(folder);
    inner.options.checkpoint.path = folder.path("link/./c");
    check_error(chunked::failure::checkpoint, "another job or process", [&] { inner.run(); });
  };
  CHECK(outer.run().slices > 1);
}

/// Calls `before` ahead of each operation, which may throw or wait.
class watched_disk final : public file_operations {
 public:
  std::function<void(const std::string& operation)> before;

  unique_file create(const path& name) override {
    before("create");
    return file_operations::create(name);
  }
  void write(std::FILE* file, const void* bytes, std::size_t size) override {
    before("write");
    file_operations::write(file, bytes, size);
  }
  void flush(std::FILE* file) override {
    before("flush");
    file_operations::flush(file);
  }
  void sync(std::FILE* file) override {
    before("sync");
    file_operations::sync(file);
  }
  void rename(const path& from, const path& to) override {
    before("rename");
    file_operations::rename(from, to);
  }
  void remove(const path& name) override {
    before("remove");
    file_operations::remove(name);
  }
  void sync_folder(const path& name) override {
    before("sync_folder");
    file_operations::sync_folder(name);
  }
};

chunked::report run_on(watched_disk& disk, counting_job& job) {
  job_settings settings(job.options);
  settings.disk = &disk;
  const auto visit_one = [&](std::uint64_t begin, std::uint64_t /*end*/,
                             const std::atomic<bool>& /*closed*/) {
    ++job.visits[begin];
    return batch_result{1, false};
  };
  cpu_executor work(job.visits.size(), 2, nullptr, batch_function(&visit_one));
  return run_saved(work, settings);
}

[[noreturn]] void fill_disk() {
  throw std::system_error(std::make_error_code(std::errc::no_space_on_device));
}

TEST_CASE("a checkpoint is synced before it is renamed") {
  const scratch_folder folder;
  counting_job(folder).run_part();
  std::string steps;
  watched_disk disk;
  disk.before = [&](const std::string& step) { steps += step == "write" ? "" : step + " "; };
  counting_job job(folder);
  cancel_after(job.options, 1);
  run_on(disk, job);
  CHECK(steps == "create flush remove remove create flush sync rename rename rename sync_folder ");
}

/// Where a run starts from, as a fraction.
double restore_point(const scratch_folder& folder) {
  checkpoint_files files(folder.path("c"), file_operations::native());
  const std::optional<snapshot> found = files.load();
  return found ? found->work.done() / static_cast<double>(found->work.blocks) : 0;
}

// A disk that fails for good leaves what a crash at that operation would.
TEST_CASE("a failure at any file operation loses nothing") {
  const bool for_good = GENERATE(false, true);
  const std::string start = GENERATE("fresh", "sound", "damaged", "between renames");
  const bool cancels = GENERATE(false, true);
  const scratch_folder original;
  if (start != "fresh") {
    counting_job(original).run_part();
    counting_job(original).run_part();
  }
  if (start == "damaged") damage(original, "c");
  if (start == "between renames")
    std::filesystem::rename(original.path("c"), original.path("c.new"));
  const double saved = restore_point(original);
  REQUIRE((saved > 0) == (start != "fresh"));

  for (int failing = 0, operations = 1; failing <= operations; ++failing) {
    CAPTURE(for_good, start, cancels, failing);
    const scratch_folder folder;
    for (const auto& [name, content] : original.contents()) folder.write(name, content);
    watched_disk disk;
    operations = 0;
    disk.before = [&](const std::string& /*step*/) {
      const int number = operations++;
      if (number == failing || (for_good && number > failing)) fill_disk();
    };
    counting_job job(folder);
    if (cancels) cancel_after(job.options, 1);
    try {
      if (run_on(disk, job).outcome == chunked::outcome::finished) {
        REQUIRE(all_equal(job.visits, 1));
        REQUIRE((folder.names().empty() || failing < operations));
        REQUIRE(job.seen.said(warning_cause::checkpoint_not_removed).empty() ==
                (failing >= operations));
        continue;
      }
      REQUIRE(job.seen.said(warning_cause::checkpoint_not_written).empty() ==
              (failing >= operations));
    } catch (const chunked::error& problem) {
      REQUIRE_THAT(problem.what(), ContainsSubstring("No space left"));
      REQUIRE(all_equal(job.visits, 0));
    }
    REQUIRE(restore_point(folder) >= saved);
    counting_job next(folder);
    disk.before = [](const std::string& /*step*/) {};
    run_on(disk, next);
    REQUIRE(all_equal(next.visits, 1));
  }
}

TEST_CASE("when the disk fills the job warns and goes on and the last good file stays") {
  const scratch_folder folder;
  counting_job(folder).run_part();
  const std::string good = folder.read("c");
  std::atomic<int> failures{0};
  std::atomic<bool> is_full{false};
  watched_disk disk;
  disk.before = [&](const std::string& step) {
    if (!is_full || step != "write") return;
    ++failures;
    fill_disk();
  };
  counting_job job(folder);
  job.options.checkpoint.every = {};
  job.options.on_progress = [&](const chunked::progress& /*update*/) {
    is_full = true;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    CHECK((folder.read("c") == good));
  };
  CHECK(run_on(disk, job).outcome == chunked::outcome::finished);
  CHECK(all_equal(job.visits, 1));
  CHECK(failures > 1);
  REQUIRE(job.seen.warnings.size() == 1);
  CHECK_THAT(job.seen.said(warning_cause::checkpoint_not_written), ContainsSubstring("No space"));
}

TEST_CASE("a cancel that cannot be saved warns also after an earlier failure") {
  const scratch_folder folder;
  counting_job(folder).run_part();
  watched_disk disk;
  disk.before = [](const std::string& step) {
    if (step == "sync") fill_disk();
  };
  counting_job job(folder);
  job.options.checkpoint.every = {};
  job.options.on_progress = [&](const chunked::progress& /*update*/) {
    std::this_thread::sleep_for(std::chrono::milliseconds(job.seen.warnings.empty() ? 50 : 0));
    if (!job.seen.warnings.empty()) job.options.control.cancel();
  };
  REQUIRE(run_on(disk, job).outcome == chunked::outcome::cancelled);
  REQUIRE(job.seen.warnings.size() == 2);
  CHECK_THAT(job.seen.warnings[1].message,
             ContainsSubstring("the cancelled job is not saved. The last checkpoint"));
}

TEST_CASE("slices go on while the disk is written") {
  const scratch_folder folder;
  std::promise<void> last_slice;
  std::atomic<int> saves{-1};
  watched_disk disk;
  disk.before = [&, ended = last_slice.get_future().share()](const std::string& step) {
    if (step == "create" && ++saves > 0) ended.wait();
  };
  counting_job job(folder);
  job.options.checkpoint.every = {};
  job.options.on_progress = [&](const chunked::progress& update) {
    if (update.fraction == 1) last_slice.set_value();
  };
  CHECK(run_on(disk, job).slices > 5);
  CHECK(saves == 1);
  CHECK(job.seen.warnings.empty());
  CHECK(folder.names().empty());
}

}  // namespace
}  // namespace test
