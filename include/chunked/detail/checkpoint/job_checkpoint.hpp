#pragma once

#include <chunked/checkpoint.hpp>
#include <chunked/detail/access.hpp>
#include <chunked/detail/checkpoint/checkpoint_files.hpp>
#include <chunked/detail/checkpoint/checkpoint_paths.hpp>
#include <chunked/detail/checkpoint/checkpoint_warnings.hpp>
#include <chunked/detail/checkpoint/declaration_checks.hpp>
#include <chunked/detail/checkpoint/participant_folder.hpp>
#include <chunked/detail/checkpoint/snapshot_writer.hpp>
#include <chunked/detail/checkpoint/unsaved_jobs.hpp>
#include <chunked/detail/checkpoint/user_buffers.hpp>
#include <chunked/detail/config.hpp>
#include <chunked/detail/diagnostics/cuda_failure.hpp>
#include <chunked/detail/diagnostics/warning_sink.hpp>
#include <chunked/detail/job/executor.hpp>
#include <chunked/detail/job/facts.hpp>
#include <chunked/detail/job/job_memory.hpp>
#include <chunked/detail/job/job_saver.hpp>
#include <chunked/detail/job/job_settings.hpp>
#include <chunked/detail/job/job_sharer.hpp>
#include <chunked/detail/job/snapshot.hpp>
#include <chunked/detail/text.hpp>
#include <chunked/error.hpp>

#include <cmath>
#include <memory>
#include <new>
#include <optional>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

namespace chunked::detail {

/// What a checkpoint needs to know of its job.
struct checkpoint_subject {
  facts identity;
  std::unique_ptr<job_memory> memory;
  job_objects objects{};
  bool is_rewritten{};
};

/// Saves a job to the path of its options, and restores it from there.
///
/// When a save is due, the run loop queues no more slices, and calls save() once none is in flight.
/// The executor gives its position in terms that fit any device: the ranges of blocks that wait,
/// and a record for each suspended one. That and a copy of the kept buffers make a snapshot, which
/// the snapshot_writer's thread writes while the job goes on. The copy counts as work for a
/// control, so it is not made during a pause, unless the job is cancelled.
///
/// A restore reads and checks the whole file before it changes any of the user's memory. The
/// executor then rebuilds its state on the device (for an edited kernel, see
/// kernel/ring_transfer.hpp and kernel/pool_transfer.hpp), and the kept buffers are copied back.
template <class Lazy = void>
class job_checkpoint final : public job_saver {
 public:
  /// Takes the path, and reads and checks its file. The user's memory is only read.
  CHUNKED_DETAIL_COLD job_checkpoint(const job_settings& settings, checkpoint_subject subject) try
      : every_(settings.given->checkpoint.every),
        memory_(std::move(subject.memory)),
        buffers_(access::contents(settings.given->checkpoint), *memory_),
        sharer_(settings.sharer),
        files_(open_files(settings)),
        snapshot_{complete(std::move(subject.identity), settings.given->checkpoint.tag), {}, {}},
        unsaved_(snapshot_.identity),
        is_rewritten_(subject.is_rewritten) {
    const declared_buffers& declared = access::contents(settings.given->checkpoint);
    warnings_.declaration_problems = find_declaration_problems(declared, *memory_, subject.objects);
    explaining_refusals([&] { load(); });
    files_.check_writable();
    if (folder_) owners_ = folder_->owners();
    if (must_restore_) return;
    snapshot_.memory = byte_buffer(buffers_.image_bytes());
    // Getting ready for a save can take far longer than a brief job does.
    if (unsaved_.expects_brief_job() && !declared.has_written_input()) return;
    if (examine_buffers()) writer_.fault_in(snapshot_.memory);
  } catch (const std::system_error& problem) {
    throw unusable_path(settings.given->checkpoint.path, problem);
  } catch (const std::bad_alloc&) {
    throw error(failure::checkpoint,
                "host memory is too short for a copy of the kept buffers, which a checkpoint "
                "needs. Free some, or declare scratch memory with ignore().");
  }

  [[nodiscard]] bool is_active() const override { return true; }

  [[nodiscard]] item_bands choose_bands(const item_bands& fresh) override {
    item_bands& bands = snapshot_.work.bands;
    if (!must_restore_) bands = fresh;
    explaining_refusals([&] {
      const std::optional<saved_share>& share = snapshot_.work.share;
      require_fit(bands.count != 0 && (share ? share->units : bands.count) == fresh.count);
    });
    return bands;
  }

  [[nodiscard]] found_files found() const override {
    const saved_work& saved = snapshot_.work;
    if (!saved.share) return {0, {}, 0, owners_};
    return {saved.share->participants, saved.share->covered, saved.done(), owners_};
  }

  void set_aside() override {
    if (!must_restore_) return;
    adopt_file();
    must_restore_ = false;
    warnings_.is_set_aside = true;
    fraction_on_disk_.reset();
  }

  const saved_work* restore(executor& work) override {
    if (!must_restore_) return nullptr;
    const saved_work& saved = snapshot_.work;
    explaining_refusals([&] {
      const std::uint64_t blocks = work.describe().geometry.blocks;
      const bool is_banded = sharer_ != nullptr && sharer_->has_item_grid();
      require_fit(is_banded ? saved.blocks <= blocks : saved.blocks == blocks);
      require_fit(sharer_ == nullptr || is_banded == (saved.bands.count != 0));
      work.restore(saved, *memory_);
      if (saved.suspended.empty() || is_rewritten_) {
        adopt_file();
        buffers_.restore(snapshot_.memory);
      } else {
        restore_with_loops(work);
      }
    });
    must_restore_ = false;
    return &saved;
  }

  void start_clock(duration now) override { saved_at_ = now; }

  void note_slice() override { has_unsaved_slice_ = true; }

  void note_inner_job_cut_short() override {
    stop_saving(
        "a job that began during one of its ranges or items was cut short, by a cancel or an "
        "exception, which may have left that one half done. To be saved at each cancel, give such "
        "jobs a control of their own, and let them finish.");
  }

  /// A disk that is still busy with the last checkpoint puts the next one off, not the job.
  [[nodiscard]] bool is_due(const executor& work) const override {
    if (must_restore_) return true;
    return has_unsaved_slice_ && can_save() && work.now() - saved_at_ >= every_ &&
           !writer_.is_busy();
  }

  void save(executor& work) override {
    if (!examine_buffers()) return;
    unsaved_.forget();
    note_write(writer_.collect());
    snapshot_.work.blocks = work.describe().geometry.blocks;
    work.save(snapshot_.work, *memory_);
    if (sharer_ != nullptr) sharer_->describe(snapshot_.work);
    buffers_.save(snapshot_.memory);
    has_unsaved_slice_ = false;
    saved_at_ = work.now();
    writer_.save(files_, snapshot_);
  }

  void save_last(executor& work) override {
    if (!has_unsaved_slice_ && !writer_.has_saved()) return;
    if (!can_save()) return warn_that_unsaved();
    note_write(writer_.collect());
    if (has_unsaved_slice_) {
      save(work);
    } else if (last_write_failed_) {
      writer_.save(files_, snapshot_);
    }
    note_write(writer_.collect());
    if (last_write_failed_) warn_that_unsaved();
  }

  void finish(duration elapsed) override {
    if (!writer_.has_saved() && !fraction_on_disk_ && can_save()) {
      warnings_.unsaved_series = unsaved_.add(files_.path(), elapsed, every_);
    }
    if (!writer_.is_busy()) note_write(writer_.collect());
    static_cast<void>(writer_.abandon());
    path_history::of_process().add_finished(files_.path());
    try {
      files_.remove();
    } catch (const std::system_error& problem) {
      warnings_.removal_problem = problem.code();
    }
  }

  void deliver_warnings(warning_sink& sink) override {
    if (!writer_.is_busy()) note_write(writer_.collect());
    if (!must_restore_) warnings_.damage = files_.damage();
    warnings_.deliver(sink, files_.path());
  }

  [[nodiscard]] std::string describe_last() override {
    note_write(writer_.collect());
    if (!fraction_on_disk_) {
      return "No checkpoint had been written to " + to_text(files_.path()) + " yet.";
    }
    return "The last checkpoint, " + to_text(files_.path()) + ", holds " +
           to_text(std::floor(*fraction_on_disk_ * 1000) / 10) +
           "% of the job, and the next run goes on from there.";
  }

 private:
  static constexpr const char* earlier_jobs = "number of jobs finished earlier on this path";

  checkpoint_files open_files(const job_settings& settings) {
    std::filesystem::path path = resolve_path(settings.given->checkpoint.path);
    file_operations& disk = settings.disk != nullptr ? *settings.disk : file_operations::native();
    if (sharer_ == nullptr) return {path, disk};
    return folder_.emplace(std::move(path)).open(sharer_->index(), disk);
  }

  template <class Steps>
  void explaining_refusals(const Steps& steps) {
    try {
      steps();
    } catch (const snapshot_refused& reason) {
      throw files_.refusal(reason);
    }
  }

  /// Adds all but the facts about the buffers.
  [[nodiscard]] facts complete(facts identity, const std::string& tag) const {
    if (sharer_ != nullptr) identity.push_back({"participant", std::to_string(sharer_->index())});
    const auto earlier = path_history::of_process().finished(files_.path());
    identity.push_back({earlier_jobs, std::to_string(earlier)});
    identity.push_back({"tag", tag});
    return identity;
  }

  [[nodiscard]] bool can_save() const { return !warnings_.no_more_saves; }

  /// From now on the job is not saved. `reason` follows "the job cannot be saved: ".
  void stop_saving(const std::string& reason) {
    if (!can_save()) return;
    warnings_.no_more_saves = reason;
    warn_that_unsaved();
  }

  /// However often the user has been told, they must not take the job for saved.
  void warn_that_unsaved() {
    warnings_.last_good = describe_last();
    warnings_.repeats = true;
  }

  /// Completes the identity, unless that has been done. Returns whether the job can be saved.
  bool examine_buffers() {
    if (std::exchange(has_examined_, true)) return can_save();
    const std::optional<std::string> problem = buffers_.find_unusable();
    problem ? stop_saving("its " + *problem) : buffers_.identify(snapshot_.identity);
    return can_save();
  }

  void load() {
    std::optional<snapshot> found = files_.load();
    if (!found) return;
    unsaved_.forget();
    if (!examine_buffers()) {
      throw error(failure::misuse,
                  "the job cannot be restored: " + warnings_.no_more_saves.value_or(""));
    }
    if (const auto differing = differences(found->identity, snapshot_.identity)) {
      throw snapshot_refused("belongs to another job: " + *differing +
                             (differ_in(earlier_jobs, found->identity, snapshot_.identity)
                                  ? ". A path serves one job, so give each job of a program its own"
                                  : ""));
    }
    if (found->work.share.has_value() != (sharer_ != nullptr)) {
      throw snapshot_refused(
          sharer_ != nullptr
              ? "belongs to a job that is not shared. To finish that job, leave out options.share"
              : "holds one participant's part of a shared job. To finish that job, set "
                "options.share and give the file's folder as the path");
    }
    if (found->work.rewritten.has_value() != is_rewritten_) {
      throw snapshot_refused(
          is_rewritten_
              ? "belongs to a kernel that takes a slice. The edited kernel can finish the job"
              : "belongs to a kernel with no slice. The unedited kernel can finish the job");
    }
    require_fit(found->memory.size() == buffers_.image_bytes());
    snapshot_.work = std::move(found->work);
    snapshot_.memory = std::move(found->memory);
    must_restore_ = true;
    fraction_on_disk_ = snapshot_.work.fraction();
  }

  void adopt_file() {
    try {
      files_.adopt();
    } catch (const std::system_error& problem) {
      throw unusable_path(files_.path(), problem);
    }
  }

  /// Only the device knows what a loop keeps, and the way to the loop may read the kept buffers. So
  /// they are restored for a trial launch, and put back if that fails. In that launch the blocks
  /// resume with no room for any state, so each loop compares its signature with the saved one and
  /// then ends, before any iteration.
  void restore_with_loops(executor& work) {
    buffers_.exchange(snapshot_.memory);
    try {
      work.check_restored_loops();
      work.restore(snapshot_.work, *memory_);
      adopt_file();
    } catch (const cuda_failure&) {
      throw;
    } catch (...) {
      buffers_.restore(snapshot_.memory);
      throw;
    }
  }

  void note_write(std::optional<std::error_code> outcome) {
    if (!outcome) return;
    last_write_failed_ = static_cast<bool>(*outcome);
    if (last_write_failed_) {
      warnings_.write_problem = outcome;
    } else {
      fraction_on_disk_ = snapshot_.work.fraction();
    }
  }

  duration every_;
  std::unique_ptr<job_memory> memory_;
  user_buffers buffers_;
  job_sharer* sharer_;
  std::optional<participant_folder> folder_;
  checkpoint_files files_;
  std::vector<index_range> owners_;
  snapshot snapshot_;
  unsaved_jobs unsaved_;
  snapshot_writer writer_;  ///< After what its thread uses.
  duration saved_at_{};
  std::optional<double> fraction_on_disk_;
  checkpoint_warnings warnings_;
  bool is_rewritten_;
  bool has_examined_{};
  bool must_restore_{};
  bool has_unsaved_slice_{};  ///< A slice has ended since the last copy.
  bool last_write_failed_{};
};

}  // namespace chunked::detail
