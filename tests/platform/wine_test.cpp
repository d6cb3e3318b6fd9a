#include <fatbin/wine_checks.hpp>
// The code for Windows, built with MinGW. It is one case, since each would need a Wine of its own.

#include <support/child_process.hpp>
#include <support/matchers.hpp>
#include <support/shell.hpp>

namespace test {
namespace {

/// A Windows of its own in a temporary folder, whose registry the test may change.
class wine : public shell {
 public:
  wine() = default;
  wine(const wine&) = delete;
  wine& operator=(const wine&) = delete;
  ~wine() { static_cast<void>(run(environment() + "wineserver -k")); }

  [[nodiscard]] std::string command(const std::string& line) const {
    return environment() + "wine " + line;
  }

  /// Keeps the server from starting anew for each command.
  void start() const {
    REQUIRE(run("mkdir windows && " + environment() + "wineserver -p60").status == 0);
    REQUIRE(run(command("wineboot")).status == 0);
  }

  void set_tdr(const std::string& name, const std::string& type, const std::string& value) const {
    REQUIRE(
        run(command(R"(reg add 'HKLM\System\CurrentControlSet\Control\GraphicsDrivers' /f /v )" +
                    name + " /t " + type + " /d " + value))
            .status == 0);
  }

  /// With Unix's line ends.
  [[nodiscard]] std::string output(const std::string& line) const {
    return run(command(line) + " 2>&1 | tr -d '\\r'").out;
  }

 private:
  /// The overrides leave out the add-ons that Wine would offer to download, and its menu entries.
  [[nodiscard]] std::string environment() const {
    return "env FAKE_GPUS='40wp 20t' WINEDEBUG=-all WINEPREFIX='" + path("windows") +
           "' WINEDLLOVERRIDES='mscoree,mshtml,winemenubuilder.exe=' ";
  }
};

void check_watchdog(const wine& windows) {
  const auto doctor = [&] { return windows.output("\"$PROGRAMS/windows_doctor.exe\""); };
  CHECK_THAT(doctor(), ContainsSubstring("WDDM\n  preemption: yes\n  watchdog: 2 s (read)") &&
                           ContainsSubstring("TCC\n  preemption: no\n  watchdog: none") &&
                           ContainsSubstring("TdrDelay") && ContainsSubstring("job: GPU 1"));
  CHECK_THAT(windows.output(R"(reg query 'HKLM\System\CurrentControlSet\Control' /s /v TdrDelay)"),
             !ContainsSubstring("REG_DWORD"));
  windows.set_tdr("TdrDelay", "REG_DWORD", "10");
  CHECK_THAT(doctor(), ContainsSubstring("watchdog: 10 s (read)"));
  windows.set_tdr("TdrDelay", "REG_SZ", "60");
  CHECK_THAT(doctor(), ContainsSubstring("watchdog: 2 s (assumed)"));
  windows.set_tdr("TdrLevel", "REG_DWORD", "0");
  CHECK_THAT(doctor(), ContainsSubstring("WDDM\n  preemption: yes\n  watchdog: none"));
}

void check_checkpoints(const wine& windows) {
  const std::string victim = "\"$PROGRAMS/windows_victim.exe\" ";
  const std::string expected = windows.run("\"$PROGRAMS/cpu_victim\" 100000").out;
  for (int run = 0; run < 3; ++run) {
    CHECK(windows.run(windows.command(victim + "100000 c cancel")).status == 3);
  }
  REQUIRE((windows.has("c") && windows.has("c.prev")));
  windows.write("c", windows.read("c").substr(0, 1000));
  CHECK_THAT(windows.output(victim + "100000 c"), ContainsSubstring("is shorter than") &&
                                                      ContainsSubstring("restored") &&
                                                      ContainsSubstring(expected));
  CHECK_FALSE((windows.has("c") || windows.has("c.prev") || windows.has("c.lock")));
  CHECK_THAT(windows.output(victim + "10 missing/c"), ContainsSubstring("cannot read or write"));

  child_process first(windows, windows.command(victim + "5000000 d"));
  REQUIRE(first.await([&] { return windows.has("d"); }));
  CHECK_THAT(windows.output(victim + "5000000 d"), ContainsSubstring("another job or process"));
  CHECK(first.end_with(SIGKILL) == -SIGKILL);
  CHECK(windows.run(windows.command(victim + "5000000 d cancel")).status == 3);
}

void check_events(const wine& windows) {
  const auto events = [&](const std::string& mode) {
    return windows.output("\"$PROGRAMS/windows_events.exe\" " + mode);
  };
  CHECK(events("ctrl-c") == "cancelled\n");
  CHECK(events("ctrl-break") == "cancelled\n");
  CHECK(events("close") == "cancelled\nthe guard is gone, and the closing still waits\n");
  CHECK(events("busy") == "each was handled\n");
  CHECK(events("scanner") == "renamed\nremoved\nnothing to remove\ngave up with error 32\n");
}

TEST_CASE("under Wine the TDR settings are read and checkpoints and the console's events work") {
  const wine windows;
  if (windows.run("command -v wine && test -f \"$PROGRAMS/windows_doctor.exe\"").status != 0) {
    SKIP("no Wine or no MinGW");
  }
  windows.start();
  check_watchdog(windows);
  check_checkpoints(windows);
  check_events(windows);
  check_fat_binaries(windows);
}

}  // namespace
}  // namespace test
