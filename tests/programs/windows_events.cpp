// windows_events ctrl-c|ctrl-break|close|busy|scanner: has one of these happen to itself, and
// prints what the library made of it.

#ifdef _WIN32

#include <chunked/chunked.hpp>
#include <chunked/detail/platform/file_operations.hpp>

#include <windows.h>

#include <atomic>
#include <cstdio>
#include <string>
#include <thread>

namespace {

/// Starts the thread on which Windows runs the handlers for a console's event.
HANDLE deliver(DWORD event) {
  void* const routine =
      reinterpret_cast<void*>(GetProcAddress(GetModuleHandleW(L"kernel32"), "CtrlRoutine"));
  return CreateThread(nullptr, 0, reinterpret_cast<LPTHREAD_START_ROUTINE>(routine),
                      reinterpret_cast<void*>(std::uintptr_t{event}), 0, nullptr);
}

void say(const char* line) {
  std::puts(line);
  std::fflush(stdout);
}

bool is_cancelled(const chunked::control& control) {
  return chunked::detail::access::contents(control)->is_cancelled();
}

void press_twice(DWORD event) {
  // A test may have been started with Ctrl-C ignored.
  SetConsoleCtrlHandler(nullptr, FALSE);
  const chunked::control control;
  const chunked::cancel_on_signals guard(control);
  WaitForSingleObject(deliver(event), INFINITE);
  if (is_cancelled(control)) say("cancelled");
  Sleep(100);
  WaitForSingleObject(deliver(event), INFINITE);
  say("alive after the second");
}

void close_console() {
  HANDLE closing = nullptr;
  {
    const chunked::control control;
    const chunked::cancel_on_signals guard(control);
    closing = deliver(CTRL_CLOSE_EVENT);
    while (!is_cancelled(control)) Sleep(1);
    say("cancelled");
  }
  if (WaitForSingleObject(closing, 100) == WAIT_TIMEOUT) {
    say("the guard is gone, and the closing still waits");
  }
}

/// Each new guard grants another first Ctrl-C.
void press_while_guards_change() {
  SetConsoleCtrlHandler(nullptr, FALSE);
  const chunked::cancel_on_signals outer(chunked::control{});
  std::atomic<unsigned> guards{};
  std::atomic<bool> is_over{};
  std::thread maker([&] {
    for (; !is_over; ++guards) const chunked::cancel_on_signals inner(chunked::control{});
  });
  for (int press = 0; press < 20; ++press) {
    for (const unsigned before = guards; guards < before + 2;) Sleep(1);
    if (WaitForSingleObject(deliver(CTRL_C_EVENT), 20'000) == WAIT_TIMEOUT) {
      TerminateProcess(GetCurrentProcess(), 1);
    }
  }
  is_over = true;
  maker.join();
  say("each was handled");
}

HANDLE hold(const wchar_t* path) {
  return CreateFileW(path, GENERIC_READ, FILE_SHARE_READ, nullptr, OPEN_ALWAYS, 0, nullptr);
}

template <class Step>
void while_scanned(const wchar_t* path, const Step& step) {
  std::thread scanner([file = hold(path)] {
    Sleep(50);
    CloseHandle(file);
  });
  step();
  scanner.join();
}

void meet_scanner() {
  chunked::detail::file_operations& disk = chunked::detail::file_operations::native();
  while_scanned(L"first", [&] { disk.rename("first", "second"); });
  while_scanned(L"third", [&] { disk.rename("second", "third"); });
  if (!std::filesystem::exists("first") && !std::filesystem::exists("second")) say("renamed");
  while_scanned(L"third", [&] { disk.remove("third"); });
  if (!std::filesystem::exists("third")) say("removed");
  disk.remove("third");
  disk.remove("missing/third");
  say("nothing to remove");
  hold(L"held");
  try {
    disk.remove("held");
  } catch (const std::system_error& problem) {
    std::printf("gave up with error %d\n", problem.code().value());
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::string mode = argc > 1 ? argv[1] : "";
  if (mode == "ctrl-c") press_twice(CTRL_C_EVENT);
  if (mode == "ctrl-break") press_twice(CTRL_BREAK_EVENT);
  if (mode == "close") close_console();
  if (mode == "busy") press_while_guards_change();
  if (mode == "scanner") meet_scanner();
}

#endif
