// Which job a file belongs to.

#include <checkpoint/counting_job.hpp>

#include <chunked/detail/checkpoint/identity.hpp>

#include <catch2/generators/catch_generators.hpp>

#include <array>
#include <cmath>

namespace test {
namespace {

using namespace chunked::detail;

TEST_CASE("a file of another job is refused with the difference") {
  const scratch_folder folder;
  counting_job(folder).run_part();
  counting_job job(folder);
  chunked::checkpoint& checkpoint = job.options.checkpoint;
  int other = 0;
  SECTION("tag") {
    checkpoint.tag = "v2\n";
    check_refused(job, folder, R"(the tag is "" in the file and "v2 " here)");
  }
  SECTION("input") {
    job.input[4] = '!';
    check_refused(job, folder, "the content of input 1 is \"5 bytes with XXH64 ");
  }
  SECTION("another input") {
    checkpoint.input(&other, 1);
    check_refused(job, folder, R"(the number of inputs is "1" in the file and "2" here)");
  }
  SECTION("buffer size") {
    checkpoint = chunked::checkpoint{folder.path("c")}.keep(job.visits.data(), 2999);
    check_refused(job, folder, R"(buffer 1 is "12000 bytes" in the file and "11996 bytes" here)");
  }
  SECTION("another buffer") {
    checkpoint.keep(&other, 1);
    check_refused(job, folder, "the number of kept buffers");
  }
  SECTION("count") {
    job.visits.pop_back();
    check_refused(job, folder, R"(the count is "3000" in the file and "2999" here)");
  }
  SECTION("function") {
    check_error(chunked::failure::checkpoint, "the function is \"test::counting_job::run()",
                [&] { chunked::for_each_cpu(3000, job.options, [](std::uint64_t) {}); });
  }
  SECTION("but scratch memory and a repeated declaration are no part of a job") {
    checkpoint.ignore(&other, 1).keep(job.visits.data(), job.visits.size());
    CHECK(job.run().restored);
  }
}

TEST_CASE("a later job's state is never restored into an earlier one") {
  const scratch_folder first_process;
  const std::size_t second_count = GENERATE(0U, 3000U);
  counting_job(first_process).run();
  counting_job(first_process, second_count).run();
  counting_job(first_process).run_part();

  // On a path that it has not used, this process is like a new one.
  const scratch_folder folder;
  folder.write("c", first_process.read("c"));
  counting_job job(folder);
  check_refused(job, folder,
                R"(earlier on this path is "2" in the file and "0" here. A path serves)");

  counting_job third(first_process);
  CHECK(third.run().restored);
  CHECK(all_equal(third.visits, 1));
}

TEST_CASE("a launch is known by its kernel and shape and number arguments") {
  const launch_config shape{4, 32};
  const auto identify = [](const char* kernel, const launch_config& config, auto... arguments) {
    const std::array<argument_description, sizeof...(arguments)> described{
        describe_argument(arguments)...};
    return identify_launch({kernel}, {{}, config, nullptr, described.data(), described.size(), {}});
  };
  int memory = 0;
  const facts saved = identify("_Z1aPid", shape, &memory, 0.1);
  const auto check = [&](const facts& own, const std::string& text) {
    CHECK(differences(saved, own).value_or("") == text);
  };
  check(identify("_Z1aPid", shape, static_cast<int*>(nullptr), 0.1), "");
  check(identify(nullptr, shape, &memory, 0.1), "");
  check(identify("_Z1bPid", shape, &memory, 0.1),
        R"x(the kernel is "a(int*, double)" in the file and "b(int*, double)" here)x");
  check(identify("_Z1aPid", shape, &memory, std::nextafter(0.1, 1)),
        R"(the value of argument 2 is "0.1" in the file and "0.10000000000000002" here)");
  check(identify("_Z1aPid", {{2, 2}, 32}, &memory, 0.1),
        R"(the grid is "4 x 1 x 1" in the file and "2 x 2 x 1" here)");
  check(identify("_Z1aPid", {4, 64, 8}, &memory, 0.1),
        R"(the block is "32 x 1 x 1" in the file and "64 x 1 x 1" here; )"
        R"(the dynamic shared size is "0" in the file and "8" here)");
  check(identify("_Z1aPid", {4, 32, 0, nullptr, true}, &memory, 0.1),
        R"(the launch is "plain" in the file and "cooperative" here)");
}

/// Its constants have no definition.
struct tile_size {
  static const int x = 16;
  static const int y = 16;
};

TEST_CASE("numbers and vectors of them identify a job but other structs do not") {
  enum class mode : char { fast = 7 };
  struct half_like {
    unsigned short bits;
    void operator&() const = delete;
  };
  struct pointers {
    float* x;
    float* y;
  };
  CHECK(argument_text(true) == "1");
  CHECK(argument_text(mode::fast) == "7");
  CHECK(argument_text(UINT64_MAX) == "18446744073709551615");
  CHECK(argument_text(-0.0F) == "-0");
  CHECK(argument_text(int2{1, -2}) == "1, -2");
  CHECK(argument_text(dim3{3, 4}) == "3, 4, 1");
  CHECK(argument_text(float4{1, 2, 3, 0.5F}) == "1, 2, 3, 0.5");
  CHECK(argument_text(half_like{0x3C00}) == "0000000000003c00");
  CHECK(argument_text(pointers{}).empty());
  static_assert(tile_size::x == tile_size::y);
  CHECK(argument_text(tile_size{}).empty());
  CHECK(argument_text(std::array<void*, 1>{}).empty());
}

TEST_CASE("a kernel's name does not depend on where its source file was compiled") {
  const auto [mangled, name] = GENERATE(table<const char*, std::string>({
      {"f", "f"},
      {"_ZN35_GLOBAL__N__c36e00c9_4_x_cu__Z3nowv4anonEPi", "(anonymous namespace)::anon(int*)"},
      {"__nv_static_24__c36e00c9_4_x_cu__Z3nowv__ZN1q4statEPf", "q::stat(float*)"},
      {"_Z1kIZN31_INTERNAL_c36e00c9_4_x_cu_main_3runEvEUliE_EvT_",
       "void k<run()::{lambda(int)#1}>(run()::{lambda(int)#1})"},
      {"_ZN13MY_INTERNAL_X1kEv", "MY_INTERNAL_X::k()"},
  }));
  CHECK(source_name({mangled}) == name);
}

/// Stands for demangle() where there is no <cxxabi.h>.
std::string leave_mangled(const char* name) { return name; }

TEST_CASE("a name that cannot be demangled is the same in every build, and in a file of 1.0") {
  // The kernels' names are nvcc's. The last is a type's, in the form of Microsoft's typeid.
  const auto [built, rebuilt, name] = GENERATE(table<const char*, const char*, std::string>({
      {"_ZN37_GLOBAL__N__08d95696_6_x_y_cu__Z3nowv4anonEPi",
       "_ZN44_GLOBAL__N__117214aa_7_none_cu_3285788f_54404anonEPi", "_ZN12_GLOBAL__N__4anonEPi"},
      {"_ZN2n237_GLOBAL__N__08d95696_6_x_y_cu__Z3nowv1kEv",
       "__nv_static_33__117214aa_7_none_cu_3285788f_5440__ZN2n244_GLOBAL__N__117214aa_7_none_cu_"
       "3285788f_54401kEv",
       "_ZN2n212_GLOBAL__N__1kEv"},
      {"_Z1kIZN42_INTERNAL_117214aa_7_none_cu_3285788f_54403runEvEUliE_EvT_",
       "_Z1kIZN43_INTERNAL_0badf00d_7_none_cu_3285788f_123453runEvEUliE_EvT_",
       "_Z1kIZN10_INTERNAL_3runEvEUliE_EvT_"},
      {"struct _GLOBAL__N__08d95696_6_x_y_cu_main::a<struct _GLOBAL__N__08d95696_6_x_y_cu_main::b>",
       "struct _GLOBAL__N__117214aa_6_x_y_cu_main::a<struct _GLOBAL__N__117214aa_6_x_y_cu_main::b>",
       "struct _GLOBAL__N__::a<struct _GLOBAL__N__::b>"},
  }));
  CHECK(source_name({built}, leave_mangled) == name);
  CHECK(source_name({rebuilt}, leave_mangled) == name);
  for (const char* callee : {"kernel", "function"}) {
    CHECK_FALSE(differences({{callee, built}}, {{callee, name}}).has_value());
    CHECK_FALSE(differences({{callee, name}}, {{callee, name}}).has_value());
    CHECK(differences({{callee, built}}, {{callee, name + "i"}}).has_value());
  }
  CHECK(differences({{"tag", built}}, {{"tag", name}}).has_value());
}

TEST_CASE("what only resembles nvcc's marks stays in a name") {
  const std::string name =
      GENERATE("_ZN13MY_INTERNAL_X1kEv", "_INTERNAL_", "_INTERNAL_08d95696", "_INTERNAL_08d95696_",
               "_ZN37_GLOBAL__N__08d95696_6", "_ZN99_GLOBAL__N__08d95696_6_x_y_cu_main",
               "_ZN37_GLOBAL__N__08d95696_99999999999999999999999_x");
  CHECK(without_build_marks(name) == name);
}

}  // namespace
}  // namespace test
