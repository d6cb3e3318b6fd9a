// Which PTX is taken from which fat binaries, and when none is.

#include <fatbin/marks.hpp>
#include <fatbin/samples.hpp>
#include <support/matchers.hpp>

#include <chunked/detail/fatbin/kernel_search.hpp>

namespace test {
namespace {

namespace fatbin = chunked::detail::fatbin;

using fat_binaries = std::vector<std::string>;

/// The sources of `twin`, in a module whose other kernel is `own`.
std::vector<chunked::detail::ptx_source> twin_in(const fat_binaries& files,
                                                 fatbin::architectures built_for = {90, 90},
                                                 const std::string& own = "own") {
  std::vector<fatbin::module_image> images;
  for (const std::string& file : files) images.push_back({file, {}});
  return fatbin::kernel_search<>({"_Z4twinPi", built_for, {"_Z4twinPi", own}}).run(images);
}

/// The sources of `k`, in files that the driver has linked.
std::vector<chunked::detail::ptx_source> k_in_link(const fat_binaries& files,
                                                   const char* name = "k") {
  const std::string no_code = with_number(fat_ptx(""), 8, std::uint64_t{0});
  return fatbin::kernel_search<>({name, {90, 90}, {name}})
      .run({{no_code, {files.begin(), files.end()}}});
}

/// Where the header of the entry after the first is, which in nvcc's fat binaries is PTX.
std::size_t second_entry(const std::string& file) {
  const std::string_view first = fatbin::read_entries(file).at(0).stored;
  return static_cast<std::size_t>(first.data() - file.data()) + first.size();
}

TEST_CASE("a kernel's PTX comes with its ptxas options, compressed or not") {
  const auto sources = twin_in({built_file("plain.fatbin")});
  REQUIRE(marks_of(sources) == "1001");
  CHECK_THAT(sources[0].units[0], ContainsSubstring(".target sm_90\n"));
  CHECK(sources[0].units[0].find('\0') == std::string::npos);
  CHECK_FALSE(fatbin::fuses_multiplies(sources[0].ptxas_options));
  CHECK_FALSE(
      fatbin::fuses_multiplies(twin_in({built_file("plain.fatbin")}, {90, 120})[0].ptxas_options));
  CHECK(marks_of(twin_in({built_file("uncompressed.fatbin")})) == "1003");
}

TEST_CASE("the other kernels of its module tell a kernel from one of the same name") {
  const fat_binaries files{built_file("plain.fatbin"), built_file("other.fatbin"),
                           fat_ptx(".entry _Z4twinPi"),
                           fat_ptx(".entry _Z4twinPi .entry own .entry third")};
  CHECK(marks_of(twin_in(files)) == "1001");
  CHECK(marks_of(twin_in(files, {90, 90}, "other")) == "1002");
  check_misuse("twin(int*) is in none of the fat binaries",
               [&] { twin_in(files, {90, 90}, "third_party"); });
}

TEST_CASE("files that nothing tells apart are all returned, and equal ones once") {
  const std::string plain = built_file("plain.fatbin");
  CHECK(marks_of(twin_in({plain, built_file("uncompressed.fatbin"), plain})) == "1001 1003");
}

TEST_CASE("PTX is taken only for the architecture that the running kernel was built from") {
  const std::string file = built_file("old_ptx.fatbin");
  CHECK(marks_of(twin_in({file}, {75, 86})) == "1004");
  // As when the driver is told to ignore cubins.
  CHECK(marks_of(twin_in({file}, {75, 90})) == "1004");
  for (const char* flag :
       {"-gencode arch=compute_90,code=compute_90", "90-virtual", "--cuda-include-ptx=sm_90"}) {
    check_misuse(flag, [&] { twin_in({file}); });
  }
}

TEST_CASE("a file that has the kernel and no PTX is not passed over for one that has both") {
  const std::string without = built_file("old_ptx.fatbin");
  check_misuse("has no PTX", [&] { twin_in({built_file("plain.fatbin"), without}); });
  CHECK(marks_of(twin_in({without, built_file("other.fatbin")}, {90, 90}, "other")) == "1002");
}

TEST_CASE("a cubin for sm_90a is not given the PTX for compute_90") {
  std::string file = built_file("specific.fatbin");
  const auto sources = twin_in({file});
  REQUIRE(sources.size() == 1);
  CHECK_THAT(sources[0].units[0], ContainsSubstring(".target sm_90a"));

  // The same without its PTX for compute_90a.
  for (std::size_t at = 16; at < file.size();) {
    const bool is_ptx = fatbin::number_at<std::uint16_t>(file, at) == 1;
    if (is_ptx && (fatbin::number_at<std::uint64_t>(file, at + 40) & 0x10'0000) != 0) {
      file = with_number(file, at + 28, std::uint32_t{80});
    }
    at += fatbin::number_at<std::uint32_t>(file, at + 4) +
          fatbin::number_at<std::uint64_t>(file, at + 8);
  }
  check_misuse("arch=compute_90a,code=compute_90a", [&] { twin_in({file}); });
}

TEST_CASE("a cubin with line information gives its PTX, if it also says how to round") {
  const std::string file = built_file("lineinfo.fatbin");
  if (file.find(".note.nv.tkinfo") == std::string::npos) {
    check_misuse("has no PTX", [&] { twin_in({file}); });
    return;
  }
  const auto sources = twin_in({file});
  REQUIRE(marks_of(sources) == "1005");
  CHECK_THAT(sources[0].units[0], ContainsSubstring("\n.target sm_90\n.address_size 64\n"));
  CHECK_FALSE(fatbin::fuses_multiplies(sources[0].ptxas_options));
}

TEST_CASE("an old cubin's PTX is taken only if its rounding is known") {
  check_misuse("has no PTX", [] { twin_in({built_file("oldest_lineinfo.fatbin")}); });
  const auto sources = twin_in({built_file("oldest_debug.fatbin")});
  REQUIRE(marks_of(sources) == "1009");
  CHECK(sources[0].ptxas_options == "-g");
}

TEST_CASE("a damaged fat binary is refused, though another has a kernel of the name") {
  const std::string good = built_file("uncompressed.fatbin");
  const std::string file = built_file("plain.fatbin");
  const std::size_t ptx = second_entry(file);
  const auto check_refused = [&](const std::string& reason, const std::string& damaged) {
    check_misuse(reason, [&] { twin_in({good, damaged}); });
    check_misuse("is damaged", [&] { twin_in({damaged, good}); });
  };
  check_refused("does not begin as one does", with_number(file, 0, 'x'));
  check_refused("an entry is cut short", with_number(file, 24, ~std::uint64_t{0}));
  check_refused("a header is cut short", with_number(file, 20, std::uint32_t{0}));
  check_refused("not an ELF file", with_number(file, file.find("\177ELF"), 'x'));
  check_refused("a cubin is cut short",
                with_number(file, file.find("\177ELF") + 40, std::uint64_t{1} << 40));
  check_refused("compressed code is cut short",
                with_number(file, ptx + 16, std::uint32_t{1} << 20));
  check_refused("neither LZ4 nor zstd", with_number(file, ptx + 40, std::uint64_t{0x11}));
  check_refused("the limit is 1 GiB", with_number(file, ptx + 56, std::uint64_t{1} << 31));
  check_refused("does not decompress", with_number(file, ptx + 56, std::uint64_t{100}));
  check_refused("does not decompress", with_number(file, ptx + 56, std::uint64_t{10'000}));
  check_refused("neither a cubin nor PTX", with_number(fat_ptx(""), 16, std::uint16_t{0x100}));
  check_refused("but not its PTX", with_number(good, good.find(".entry _Z4twinPi"), 'x'));
  check_refused("does not begin with .version", with_number(good, good.find(".version"), 'x'));
  for (std::size_t size = 0; size < file.size(); size += 97)
    check_refused("cut short", file.substr(0, size));
}

TEST_CASE("a link gives a source for each file that has the kernel, with the others behind it") {
  const std::string first = fat_ptx(".weak .entry k, 1001", "-O2");
  const std::string caller = fat_ptx(".extern .entry k, 1002");
  const auto sources = k_in_link({caller, first, fat_ptx(".weak .entry k, 1003")});
  REQUIRE(marks_of(sources) == "1001+1002+1003 1003+1002+1001");
  CHECK(sources[0].ptxas_options == "-O2");
  check_misuse("has no PTX", [&] { k_in_link({first, fat_ptx(".weak .entry k", "", 80)}); });
}

TEST_CASE(
    "a linked file of other rounding or architecture is left out, unless it shares a function") {
  const std::string first = fat_ptx(".entry k, 1001 .weak .func (.param .b32 r) _Z6helperv()");
  CHECK(marks_of(k_in_link({first, fat_ptx(".func _Z6helperv, 1002", "--fmad false"),
                            fat_ptx(".visible .func f, 1003", "", 80)})) == "1001");
  check_misuse("its own copy of helper()",
               [&] { k_in_link({first, fat_ptx(".weak .func _Z6helperv", "--fmad false")}); });
}

TEST_CASE("a kernel that was built for link-time optimisation is refused") {
  check_misuse("without -dlto", [] { k_in_link({built_file("link_time.fatbin")}, "own"); });
}

}  // namespace
}  // namespace test
