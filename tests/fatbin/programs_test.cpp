// Real programs and libraries, whose kernels a stand-in for the driver reports.

#include <support/matchers.hpp>
#include <support/shell.hpp>

namespace test {
namespace {

/// What the probe prints, in order.
std::string sorted_output(const std::string& command) {
  const command_result result = shell().run(command + " >lines && LC_ALL=C sort lines");
  CHECK(result.status == 0);
  return result.out;
}

/// It may skip the test, which Catch2 takes for a failure inside an assertion.
std::string sources_in_library(const std::string& name) {
  const std::string library = "\"$PROGRAMS/fatbin/" + name + "\"";
  if (shell().run("test -f " + library).status != 0) SKIP("there is no compiler for " << name);
  return sorted_output("cp " + library + " copy.so && \"$PROGRAMS/fatbin/probe\" ./copy.so");
}

const char* const sources_of_first =
    "(anonymous namespace)::unnamed(int*): 1001\n"
    "first: 1001\n"
    "twin(int*): 1001\n"
    "void generic<int>(int*): 1001\n";

TEST_CASE("PTX is found in a stripped program, from a static library") {
  CHECK(sorted_output("\"$PROGRAMS/fatbin/probe\"") == sources_of_first);
}

TEST_CASE("PTX is found in a stripped library that has been loaded and deleted") {
  const std::string sources = sources_in_library("libfirst.so");
  CHECK(sources == sources_of_first);
}

TEST_CASE("PTX is found in a program at a fixed address, which lends a library's kernel one") {
  CHECK(sorted_output("\"$PROGRAMS/fatbin/fixed_probe\"") ==
        "(anonymous namespace)::unnamed(int*): 1001\n"
        "first: 1001\n"
        "fixed: 1002\n"
        "twin(int*): 1001\n"
        "twin(int*): 1002\n"
        "void generic<int>(int*): 1001\n");
}

TEST_CASE("each device link gives its own files, and not the device runtime") {
  const std::string sources = sources_in_library("linked.so");
  CHECK(sources ==
        "(anonymous namespace)::unnamed(int*): 1003+1004\n"
        "(anonymous namespace)::unnamed(int*): 1004+1003\n"
        "apart: 1005\n"
        "asks_device(int*): 1003+1004\n"
        "left: 1003+1004\n"
        "right: 1004+1003\n"
        "twin(int*): 1003+1004\n"
        "twin(int*): 1004+1003\n"
        "twin(int*): 1005\n"
        "void generic<int>(int*): 1003+1004 1004+1003\n"
        "void generic<int>(int*): 1003+1004 1004+1003\n");
}

TEST_CASE("PTX is found in what the oldest nvcc builds, with a device link and without") {
  const std::string sources = sources_in_library("oldest.so");
  CHECK(sources ==
        "asks_device(int*): 1007\n"
        "oldest: 1006\n"
        "oldest_left: 1007\n"
        "twin(int*): 1006\n"
        "twin(int*): 1007\n");
}

TEST_CASE("PTX is found in what clang builds") {
  const std::string sources = sources_in_library("clang.so");
  CHECK(sources ==
        "(anonymous namespace)::unnamed(int*): 1008\n"
        "clang: 1008\n"
        "twin(int*): 1008\n"
        "void generic<int>(int*): 1008\n");
}

TEST_CASE("without the library that decompresses PTX, the error names the flag") {
  // The loader takes the first file of the name, and fails on it.
  CHECK_THAT(sorted_output("echo >libzstd.so.1 && echo >liblz4.so.1 && LD_LIBRARY_PATH=. "
                           "\"$PROGRAMS/fatbin/probe\""),
             ContainsSubstring("misuse") && ContainsSubstring("-Xfatbin=-compress=false") &&
                 !ContainsSubstring("1001"));
}

TEST_CASE("the driver gets a rewritten job's calls, and its errors are explained") {
  CHECK(shell().run("\"$PROGRAMS/fatbin/probe\" --calls").out ==
        "new context\n"
        "compile at level 2: /* .version 1.0 */ .version 9.0 .target sm_90\n"
        "compile at level 2: /* .version 1.0 */ .version 8.4 .target sm_90\n"
        "compile at level 4: .version 8.4 nonsense\n"
        "misuse chunked: the driver cannot compile the kernel's PTX (cudaErrorFake). Its compiler "
        "says: line 1; syntax error\n"
        "compile at level 0: .version 9.0 nonsense\n"
        "compile at level 0: .version 8.4 nonsense\n"
        "misuse chunked: the driver cannot compile the kernel's PTX (cudaErrorFake). The PTX is "
        "newer than the driver. Update the driver, or use an older toolkit. Its compiler says: "
        "line 1; syntax error\n"
        "variable of 12 bytes at 0x1000\n"
        "the absent are not found\n"
        "settings 70000 50\n"
        "attributes 100 101 102 103 104 90 90 70000 50 110 111\n"
        "launch 1 2 3, 4 5 6, 7 bytes, stream 0x1, argument 42\n"
        "cooperative launch 1 2 3, 4 5 6, 2147483647 bytes, stream 0x2, argument 42\n"
        "misuse chunked: the kernel's handle is not a CUfunction of a loaded module. For a "
        "CUkernel or a cudaKernel_t, pass what cuKernelGetFunction gives.\n"
        "unload\n"
        "new context\n");
}

TEST_CASE("a driver before CUDA 12.4 is refused for rewriting") {
  CHECK_THAT(
      shell().run("FAKE_DRIVER=12020 \"$PROGRAMS/fatbin/probe\" --calls").out,
      Catch::Matchers::StartsWith("misuse") && ContainsSubstring("this one is of CUDA 12.2"));
}

TEST_CASE("no input makes the reader of fat binaries misbehave") {
  const shell folder;
  if (folder.run("test -f \"$PROGRAMS/fatbin/fuzzer\"").status != 0) SKIP("no libFuzzer");
  const command_result result = folder.run(
      "mkdir inputs && cp \"$PROGRAMS\"/fatbin/*.fatbin inputs && "
      "\"$PROGRAMS/fatbin/fuzzer\" -seed=1 -max_total_time=1 inputs");
  INFO(result.err);
  CHECK(result.status == 0);
}

}  // namespace
}  // namespace test
