// What the library learns of the devices and the driver, through programs on a fake CUDA runtime.

#include <support/matchers.hpp>
#include <support/shell.hpp>

#include <catch2/generators/catch_generators.hpp>

namespace test {
namespace {

std::string doctor(const std::string& gpus) {
  const command_result result = shell().run("FAKE_GPUS='" + gpus + "' \"$PROGRAMS/fake_doctor\"");
  CHECK(result.status == 0);
  return result.out;
}

TEST_CASE("each device is listed with its watchdog") {
  CHECK_THAT(doctor("20wp 80"),
             ContainsSubstring("GPU 0: Fake 20wp\n  driver model: Linux\n  preemption: yes\n"
                               "  watchdog: 5 s (assumed)\n") &&
                 ContainsSubstring("at most 1250 ms") &&
                 ContainsSubstring("GPU 1: Fake 80\n  driver model: Linux\n  preemption: no\n"
                                   "  watchdog: none\n"));
}

TEST_CASE("the best device is a capable one without a watchdog") {
  const auto [gpus, answer] = GENERATE(table<std::string, std::string>({
      {"", "No GPU is usable"},
      {"80x", "No GPU is usable"},
      {"80w", "job: GPU 0"},
      {"80w 40", "job: GPU 1"},
      {"80w 4", "job: GPU 0"},
      {"40w 80w", "job: GPU 1"},
      {"80w 40 60 60", "job: GPU 2"},
      {"400x 4w", "job: GPU 1"},
  }));
  CHECK_THAT(doctor(gpus), ContainsSubstring(answer));
}

TEST_CASE("the driver's functions are found whatever the toolkit's version") {
  const auto [version, answer] = GENERATE(table<std::string, std::string>({
      {"12000", "context 7, no kernel names\n"},
      {"12020", "context 7, no kernel names\n"},
      {"12030", "context 7, kernel names\n"},
      {"13020", "context 7, kernel names\n"},
      {"11080", "no device\n"},
  }));
  CHECK(shell()
            .run("FAKE_GPUS=80 FAKE_DRIVER=" + version +
                 R"( LD_LIBRARY_PATH="$PROGRAMS/fake_driver" "$PROGRAMS/driver_probe")")
            .out == answer);
}

}  // namespace
}  // namespace test
