#pragma once

#include <chunked/detail/platform/windows_calls.hpp>
#include <chunked/devices.hpp>
#include <chunked/duration.hpp>

#include <optional>

#ifndef _WIN32
#include <unistd.h>
#endif

namespace chunked::detail {

inline constexpr duration windows_default_limit{2};

#ifdef _WIN32

inline bool runs_on_windows_driver() { return true; }

/// Nothing if the value is there but cannot be read as a number.
inline std::optional<windows::dword> tdr_setting(const wchar_t* name, windows::dword if_absent) {
  windows::dword value = 0;
  windows::dword size = sizeof value;
  const long status = windows::RegGetValueW(
      windows::hkey_local_machine(), L"System\\CurrentControlSet\\Control\\GraphicsDrivers", name,
      windows::rrf_rt_reg_dword, nullptr, &value, &size);
  if (status == windows::error_file_not_found) return if_absent;
  return status == windows::error_success ? std::optional(value) : std::nullopt;
}

/// The limit on a device for which CUDA says that there is one.
inline watchdog system_watchdog() {
  constexpr windows::dword level_off = 0;
  constexpr windows::dword level_recover = 3;
  if (tdr_setting(L"TdrLevel", level_recover) == level_off) return {};
  const windows::dword delay =
      tdr_setting(L"TdrDelay", static_cast<windows::dword>(windows_default_limit.count()))
          .value_or(0);
  return delay == 0 ? watchdog{windows_default_limit, true} : watchdog{duration{delay}, false};
}

#else

/// WSL reaches the host's driver through this device file.
inline bool runs_on_windows_driver() { return ::access("/dev/dxg", F_OK) == 0; }

/// The limit on a device for which CUDA says that there is one.
inline watchdog system_watchdog() {
  return {runs_on_windows_driver() ? windows_default_limit : duration{5}, true};
}

#endif

}  // namespace chunked::detail
