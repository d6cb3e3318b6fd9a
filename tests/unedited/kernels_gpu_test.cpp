// What a rewritten kernel shares with the rest of its program, and which kernels are refused.

#include "job_checks.hpp"
#include "library_job.hpp"

#include <support/captured_stderr.hpp>

#include <unistd.h>

#include <cstdio>
#include <string>

namespace unedited {
namespace {

TEST_CASE_METHOD(on_gpu, "virtual calls work whichever kernel made the object", "[kernels]") {
  const auto make_and_use = [](bool job_makes, bool job_uses) {
    const example::device_array<object_slot> slots(all_threads);
    const device_words out{words(all_threads)};
    check(cudaMemset(slots.data(), 0, all_threads * sizeof(object_slot)), "cannot clear");
    run_kernel(job_makes, special.make_objects, slots.data(), test_steps);
    run_kernel(job_uses, special.use_objects, slots.data(), out.data(), test_steps / 4);
    return out.to_vector();
  };
  const words expected = make_and_use(false, false);
  SECTION("a job uses a plain kernel's objects") {
    check_same(make_and_use(false, true), expected);
  }
  SECTION("a plain kernel uses a job's objects") {
    check_same(make_and_use(true, false), expected);
  }
  SECTION("a job uses a job's objects") { check_same(make_and_use(true, true), expected); }
}

words call_steps(bool as_job) {
  const device_words out{words(all_threads)};
  const auto given = read_variable<step_function>(special.chosen_steps);
  if (as_job) {
    // A pointer to a function that is not virtual keeps the kernel from being sliced.
    chunked_launch({test_blocks, test_threads}, test::stressed(), special.call_steps, given,
                   out.data(), test_steps / 4);
  } else {
    run_kernel(false, special.call_steps, given, out.data(), test_steps / 4);
  }
  return out.to_vector();
}

TEST_CASE_METHOD(on_gpu, "a job calls function pointers from a variable and an argument",
                 "[kernels]") {
  const words first = call_steps(false);
  check_same(call_steps(true), first);
  launch_once(special.exchange_steps, 1, 1);
  const words second = call_steps(false);
  REQUIRE((second != first));
  check_same(call_steps(true), second);
}

TEST_CASE_METHOD(on_gpu, "a job compares and stores the program's own function pointers",
                 "[kernels]") {
  const words first = call_steps(false);
  launch_once(special.exchange_steps, 1, 1);
  const words second = call_steps(false);
  chunked_launch({1, 1}, special.exchange_steps);
  check_same(call_steps(false), first);
  chunked_launch({1, 1}, special.exchange_steps);
  check_same(call_steps(false), second);
}

TEST_CASE_METHOD(on_gpu, "the address of a grid constant stays good through a job", "[kernels]") {
  weights table{{}, test_steps};
  for (std::size_t k = 0; k < 16; ++k) table.values[k] = input_word(k);
  const device_words once{words(all_threads)};
  const device_words in_job{words(all_threads)};
  run_kernel(false, special.read_grid_constant, table, once.data());
  // Whether such a kernel is suspended is left open.
  chunked_launch({test_blocks, test_threads}, test::stressed(), special.read_grid_constant, table,
                 in_job.data());
  check_same(in_job.to_vector(), once.to_vector());
}

TEST_CASE_METHOD(on_gpu, "a job takes small, padded and reference arguments", "[kernels]") {
  const device_words steps{words{test_steps / 4}};
  // The last word is the total.
  const device_words once{words(all_threads + 1)};
  const device_words in_job{words(all_threads + 1)};
  padded_argument padded{3, 1e6, {5, 7, 11}, once.data()};
  launch_once(special.take_arguments, test_blocks, test_threads, 'x', padded, short{-9},
              steps.data(), once.data() + all_threads);
  padded.out = in_job.data();
  check_sliced(chunked_launch({test_blocks, test_threads}, test::stressed(), special.take_arguments,
                              'x', padded, short{-9}, *steps.data(), in_job.data()[all_threads]));
  check_same(in_job.to_vector(), once.to_vector());
}

TEST_CASE_METHOD(on_gpu, "each job sees the variables and constants as they are then",
                 "[kernels]") {
  const shape_run run = run_of(special.use_variables);
  words before;
  for (unsigned round = 0; round < 4; ++round) {
    CAPTURE(round);
    // One of the two changes in each round.
    write_variable(special.offset, round / 2 * 1000);
    write_variable(special.factor, 3 + (round + 1) / 2 * 2);
    write_variable(special.visits, round);
    check_job(run);
    CHECK(read_variable<unsigned>(special.visits) == round + 2 * all_threads);
    CHECK((run.result() != before));
    before = run.result();
  }
}

TEST_CASE_METHOD(on_gpu, "a job prints each line once", "[kernels]") {
  const shape_run run = run_of(special.print_rounds);
  chunked::report report;
  const std::string printed = test::capture_stderr([&] {
    const int original = dup(STDOUT_FILENO);
    const auto print_to = [](int descriptor) {
      static_cast<void>(cudaDeviceSynchronize());
      static_cast<void>(std::fflush(stdout));
      dup2(descriptor, STDOUT_FILENO);
    };
    print_to(STDERR_FILENO);
    try {
      report = run.job(test::stressed());
    } catch (const chunked::error& problem) {
      std::puts(problem.what());
    }
    print_to(original);
    close(original);
  });
  CHECK(printed == "round 0\nround 1\nround 2\nround 3\n");
  check_sliced(report);
}

TEST_CASE_METHOD(on_gpu, "a shared library slices its own kernel", "[kernels]") {
  const words input(64, 7);
  const device_words in(input);
  const device_words once{words(all_threads)};
  const device_words in_job{words(all_threads)};
  run_kernel(false, second_same_name(), once.data(), in.data(), test_steps);
  check_sliced(run_in_library(test_blocks, test_threads, test::stressed(), in_job.data(), in.data(),
                              test_steps));
  check_same(in_job.to_vector(), once.to_vector());
}

void check_untouched(const shape_run& run) {
  check(cudaDeviceSynchronize(), "the device failed");
  CHECK(test::all_equal(run.result(), 0));
}

TEST_CASE_METHOD(on_gpu, "static kernels of one name are told apart or refused", "[kernels]") {
  const shape_run first = run_of(special.same_name);
  const shape_run second = run_of(second_same_name());
  REQUIRE((first.plain_result() != second.plain_result()));
  for (const shape_run* const run : {&first, &second}) {
    try {
      check_job(*run);
    } catch (const chunked::error& refusal) {
      CHECK(refusal.kind() == chunked::failure::misuse);
      CHECK_THAT(refusal.what(), test::ContainsSubstring("same_name"));
      check_untouched(*run);
    }
  }
}

TEST_CASE_METHOD(on_gpu, "two files may make the same instance of a kernel template", "[kernels]") {
  check_job(run_of(special.same_template));
  check_job(run_of(second_same_template()));
}

void check_refused(const shape_run& run, const std::string& cause,
                   const chunked::options& options = {}) {
  // The second time, the library may remember the kernel.
  for (int attempt = 0; attempt < 2; ++attempt) {
    test::check_misuse(cause, [&] { run.job(options); });
  }
  check_untouched(run);
  CHECK(cudaGetLastError() == cudaSuccess);
}

TEST_CASE_METHOD(on_gpu, "a kernel with no PTX is refused", "[refusal]") {
  cudaFuncAttributes attributes{};
  if (cudaFuncGetAttributes(&attributes, reinterpret_cast<const void*>(kernel_without_ptx())) !=
      cudaSuccess) {
    static_cast<void>(cudaGetLastError());
    SKIP("needs machine code for this GPU");
  }
  check_refused(run_of(kernel_without_ptx()), "PTX");
}

TEST_CASE_METHOD(on_gpu, "a kernel that launches from the device is refused", "[refusal]") {
  check_refused(run_of(kernel_that_launches(), {1, 1, 0}), "launch");
}

TEST_CASE_METHOD(on_gpu, "a kernel that runs in clusters is refused", "[refusal]") {
  const shape_run run = run_of(special.in_clusters);
  if (run.ptx_architecture() < 90) SKIP("needs code for sm_90");
  check_refused(run, "cluster");
}

}  // namespace
}  // namespace unedited
