#pragma once

// The few calls that the library makes to Windows. <windows.h> would put min, max and thousands of
// other macros into the user's code, and clash with a later <winsock2.h>. These declarations agree
// with that header's, so a program may include it before or after.

#ifdef _WIN32

#include <cstddef>
#include <cstdint>

struct _MEMORY_BASIC_INFORMATION;
struct _SECURITY_ATTRIBUTES;
struct HINSTANCE__;
struct HKEY__;

#ifdef _MSC_VER
#pragma comment(lib, "advapi32")
#endif

namespace chunked::detail::windows {

using dword = unsigned long;
using handle = void*;
#ifdef NO_STRICT
using key = void*;
using module_handle = void*;
#else
using key = HKEY__*;
using module_handle = HINSTANCE__*;
#endif
using procedure = std::intptr_t(__stdcall*)();

// In this namespace, so that the names stay free in the global one.
extern "C" {
__declspec(dllimport) int __stdcall CloseHandle(void* object);
__declspec(dllimport) void* __stdcall CreateFileW(const wchar_t* path, unsigned long access,
                                                  unsigned long sharing, _SECURITY_ATTRIBUTES*,
                                                  unsigned long creation, unsigned long flags,
                                                  void* model);
__declspec(dllimport) int __stdcall DeleteFileW(const wchar_t* path);
__declspec(dllimport) void* __stdcall GetCurrentProcess();
__declspec(dllimport) unsigned long __stdcall GetLastError();
__declspec(dllimport) int __stdcall GetModuleHandleExW(unsigned long flags, const wchar_t* name,
                                                       module_handle* found);
__declspec(dllimport) procedure __stdcall GetProcAddress(module_handle library, const char* name);
__declspec(dllimport) module_handle __stdcall LoadLibraryExW(const wchar_t* name, void* reserved,
                                                             unsigned long flags);
__declspec(dllimport) int __stdcall MoveFileExW(const wchar_t* from, const wchar_t* to,
                                                unsigned long flags);
__declspec(dllimport) int __stdcall ReadProcessMemory(void* process, const void* from, void* to,
                                                      std::size_t size, std::size_t* read);
__declspec(dllimport) long __stdcall RegGetValueW(key root, const wchar_t* path,
                                                  const wchar_t* name, unsigned long flags,
                                                  unsigned long* type, void* value,
                                                  unsigned long* size);
__declspec(dllimport) int __stdcall SetConsoleCtrlHandler(int(__stdcall* handler)(unsigned long),
                                                          int add);
__declspec(dllimport) std::size_t __stdcall VirtualQuery(const void* address,
                                                         _MEMORY_BASIC_INFORMATION* region,
                                                         std::size_t size);
}

// Windows' constants, under their own names in lower case.
inline constexpr long error_success = 0;
inline constexpr long error_file_not_found = 2;
inline constexpr dword error_path_not_found = 3;
inline constexpr dword error_access_denied = 5;
inline constexpr dword error_sharing_violation = 32;
inline constexpr dword generic_write = 0x40000000;
inline constexpr dword open_always = 4;
inline constexpr dword file_flag_delete_on_close = 0x04000000;
inline constexpr dword get_module_handle_ex_flag_pin = 1;
inline constexpr dword get_module_handle_ex_flag_from_address = 4;
inline constexpr dword load_library_search_system32 = 0x800;
inline constexpr dword load_library_search_default_dirs = 0x1000;
inline constexpr dword movefile_replace_existing = 1;
inline constexpr dword movefile_write_through = 8;
inline constexpr dword rrf_rt_reg_dword = 0x10;
inline constexpr dword ctrl_break_event = 1;
inline constexpr dword ctrl_close_event = 2;
inline constexpr dword ctrl_shutdown_event = 6;
inline constexpr dword mem_commit = 0x1000;
inline constexpr dword mem_image = 0x1000000;
inline constexpr dword image_scn_mem_discardable = 0x2000000;
inline constexpr dword image_scn_mem_execute = 0x20000000;
inline constexpr dword image_scn_mem_read = 0x40000000;

/// PAGE_READWRITE and PAGE_WRITECOPY, each with and without EXECUTE.
inline constexpr dword page_any_writable = 0xCC;
/// Those, and PAGE_READONLY with and without EXECUTE.
inline constexpr dword page_any_readable = page_any_writable | 0x22;

/// Laid out as MEMORY_BASIC_INFORMATION, which only <windows.h> may define.
struct memory_basic_information {
  void* base_address;
  void* allocation_base;
  dword allocation_protect;
  std::size_t region_size;
  dword state;
  dword protect;
  dword type;
};

/// Where a loaded program or DLL has the offset of its signature, which its file header follows.
inline constexpr std::size_t signature_offset_at = 60;
inline constexpr std::size_t signature_size = 4;

/// Laid out as IMAGE_FILE_HEADER.
struct image_file_header {
  std::uint16_t machine;
  std::uint16_t number_of_sections;
  dword unused[3];
  std::uint16_t size_of_optional_header;
  std::uint16_t characteristics;
};

/// Laid out as IMAGE_SECTION_HEADER.
struct image_section_header {
  char name[8];
  dword virtual_size;
  dword virtual_address;
  dword size_of_raw_data;
  dword unused[4];
  dword characteristics;
};

inline handle invalid_handle_value() { return reinterpret_cast<handle>(std::intptr_t{-1}); }
inline key hkey_local_machine() { return reinterpret_cast<key>(std::intptr_t{INT32_MIN + 2}); }

}  // namespace chunked::detail::windows

#endif
