// The kernels of tests/unedited/pointer_kernels.cu with a checkpoint, on the interpreter.

#include <ptx/built_ptx.hpp>
#include <ptx/restarts.hpp>
#include <rewritten/interpreted_program.hpp>
#include <support/matchers.hpp>
#include <unedited/pointer_kernels.hpp>
#include <unedited/shape_list.hpp>

#include <catch2/catch_test_macros.hpp>

#include <cstddef>
#include <cstdint>
#include <string>

namespace test::pointers_tests {
namespace {

using namespace unedited;

constexpr unsigned blocks = 2;
constexpr unsigned size = pointer_words(blocks);

class pointer_program : public interpreted_program {
 public:
  pointer_program(std::string_view name, bool is_swapped, unsigned seed = 1)
      : interpreted_program(text_of(std::string(name)), std::string(name), test_gpu(seed)),
        arena_(upload(words(std::size_t{3} * size))),
        task(task_in(arena_, size, is_swapped, reinterpret_cast<std::uintptr_t>(arena_), 12)) {
    for (std::size_t i = 0; i < size; ++i)
      arena_[task.in - arena_ + static_cast<std::ptrdiff_t>(i)] = input_word(i);
  }

  chunked::report run_declared(chunked::options options) {
    options.checkpoint.keep(task.first, size).keep(task.second, size).input(task.in, size);
    return run(options);
  }

  chunked::report run(const chunked::options& options) {
    return run_job(blocks, pointer_threads, options, task);
  }

  [[nodiscard]] words result() const {
    words both(task.first, task.first + size);
    both.insert(both.end(), task.second, task.second + size);
    return both;
  }

 private:
  static std::string text_of(const std::string& name) {
    static const std::string all = ptx_in("pointers.o", "swapped_buffers");
    return only_kernel(all, name);
  }

  unsigned* arena_;

 public:
  pointer_task task;
};

/// Two programs take turns, so that the buffers swap places at each restart.
void check_turns(std::string_view name, assembler& outputs) {
  const scratch_folder folder;
  pointer_program plain(name, false);
  pointer_program even(name, false, 2);
  pointer_program odd(name, true, 3);
  plain.task.seed = odd.task.seed = even.task.seed;
  plain.launch(blocks, pointer_threads, plain.task);
  odd.cuda.on_load = [&](const std::string& text) {
    outputs.add(text);
    return text;
  };
  for (int life = 0;; ++life) {
    pointer_program& own = life % 2 == 0 ? even : odd;
    const auto loops =
        life % 3 == 2 ? chunked::suspend_in::outer_loops : chunked::suspend_in::every_loop;
    const chunked::report report =
        own.run_declared(saving_to(folder.path("c"), life < 12 ? 1 : UINT64_MAX, loops));
    CHECK(report.restored == (life != 0));
    if (report.outcome == chunked::outcome::cancelled) continue;
    CHECK(life >= 3);
    CHECK((own.result() == plain.result()));
    return;
  }
}

TEST_CASE("pointers are restored when the buffers swap places, and numbers like them stay") {
  assembler outputs(1);
  for (const pointer_case& one : pointer_cases) {
    CAPTURE(one.name);
    if (one.refusal.empty()) CHECK_NOTHROW(check_turns(one.name, outputs));
  }
  outputs.check();
}

TEST_CASE("a kernel whose addresses cannot be told is refused before any work") {
  for (const pointer_case& one : pointer_cases) {
    if (one.refusal.empty()) continue;
    CAPTURE(one.name);
    const scratch_folder folder;
    pointer_program program(one.name, false);
    check_misuse(std::string(one.refusal),
                 [&] { program.run_declared(saving_to(folder.path("c"))); });
    CHECK(program.cuda.launches().empty());
    CHECK(folder.names().empty());
  }
}

TEST_CASE("a file holds no address, so it is the same wherever the buffers lie") {
  for (const pointer_case& one : pointer_cases) {
    if (!one.refusal.empty()) continue;
    CAPTURE(one.name);
    const scratch_folder folder;
    pointer_program first(one.name, false);
    pointer_program second(one.name, true);
    second.task.seed = first.task.seed = 1;
    first.run_declared(saving_to(folder.path("first"), 2));
    second.run_declared(saving_to(folder.path("second"), 2));
    const chunked::detail::saved_work some = snapshot_at(folder.path("first")).work;
    const chunked::detail::saved_work others = snapshot_at(folder.path("second")).work;
    CHECK(!some.records.empty());
    // These have local memory that is never read: garbage, and a copy of the whole argument.
    if (one.name == "stack_of_pointers" || one.name == "array_in_argument") continue;
    CHECK((some.records == others.records));
  }
}

TEST_CASE("a store through a pointer in a struct needs that memory to be kept or ignored") {
  const scratch_folder folder;
  pointer_program program("swapped_buffers", false);
  const pointer_task& task = program.task;
  chunked::options options = saving_to(folder.path("c"));
  options.checkpoint.keep(task.first, size);
  check_misuse("a store through the pointer at byte 8 of its argument 1",
               [&] { program.run(options); });
  options.checkpoint.input(task.second, size);
  check_misuse("a store through the pointer at byte 8 of its argument 1",
               [&] { program.run(options); });
  CHECK(program.cuda.launches().empty());
  // What is only read needs no declaration.
  options.checkpoint.ignore(task.second, size);
  CHECK(program.run(options).outcome == chunked::outcome::finished);
}

TEST_CASE("a file is refused if a struct's numbers differ, or where its pointers lead") {
  const scratch_folder folder;
  const auto check_refused = [&](std::string_view name, const std::string& difference,
                                 const auto& change) {
    const std::string path = folder.path(difference);
    pointer_program first(name, false);
    first.run_declared(saving_to(path, 1));
    pointer_program second(name, true);
    chunked::options options = saving_to(path);
    options.checkpoint.keep(second.task.first, size)
        .keep(second.task.second, size)
        .input(second.task.in, size);
    second.task.seed = first.task.seed;
    change(second);
    check_error(chunked::failure::checkpoint, difference, [&] { second.run(options); });
    CHECK(all_equal(second.result(), 0U));
  };
  check_refused("like_addresses", "content of bytes 48 to",
                [](pointer_program& own) { ++own.task.seed; });
  check_refused("swapped_buffers", "target of the pointer at byte 0 of argument 1",
                [](pointer_program& own) { std::swap(own.task.first, own.task.second); });
  check_refused("advanced_to_end", "distance from the pointer",
                [](pointer_program& own) { --own.task.in_end; });
  check_refused("aligned_pointer", "value under the mask 15",
                [](pointer_program& own) { ++own.task.in; });
  check_refused("into_each_space", "factors",
                [](pointer_program& own) { ++own.variable("_ZN8unedited7factorsE")[4]; });
  check_refused("pointer_in_constant", "settings",
                [](pointer_program& own) { ++own.variable("_ZN8unedited8settingsE")[0]; });
}

TEST_CASE("the distance between two buffers is refused") {
  const scratch_folder folder;
  pointer_program program("advanced_to_end", false);
  program.task.in_end = program.upload(words(1));
  check_misuse("takes the distance or the order of",
               [&] { program.run_declared(saving_to(folder.path("c"))); });
}

}  // namespace
}  // namespace test::pointers_tests
