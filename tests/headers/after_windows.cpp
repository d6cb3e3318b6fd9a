// The library after <windows.h> with its min and max. In C++, only Microsoft's header defines
// those, and only Microsoft's standard library bears them, so they come here, after MinGW's.

#ifdef _WIN32

#include <chunked/detail/system_headers.hpp>

#include <windows.h>

#define min(a, b) (((a) < (b)) ? (a) : (b))
#define max(a, b) (((a) > (b)) ? (a) : (b))

#include <chunked/chunked.hpp>

static_assert(max(1, 2) == 2 && min(1, 2) == 1);

namespace windows = chunked::detail::windows;
static_assert(windows::error_success == ERROR_SUCCESS);
static_assert(windows::error_file_not_found == ERROR_FILE_NOT_FOUND);
static_assert(windows::error_path_not_found == ERROR_PATH_NOT_FOUND);
static_assert(windows::error_access_denied == ERROR_ACCESS_DENIED);
static_assert(windows::error_sharing_violation == ERROR_SHARING_VIOLATION);
static_assert(windows::generic_write == GENERIC_WRITE);
static_assert(windows::open_always == OPEN_ALWAYS);
static_assert(windows::file_flag_delete_on_close == FILE_FLAG_DELETE_ON_CLOSE);
static_assert(windows::load_library_search_system32 == LOAD_LIBRARY_SEARCH_SYSTEM32);
static_assert(windows::get_module_handle_ex_flag_pin == GET_MODULE_HANDLE_EX_FLAG_PIN);
static_assert(windows::get_module_handle_ex_flag_from_address ==
              GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS);
static_assert(windows::movefile_replace_existing == MOVEFILE_REPLACE_EXISTING);
static_assert(windows::movefile_write_through == MOVEFILE_WRITE_THROUGH);
static_assert(windows::rrf_rt_reg_dword == RRF_RT_REG_DWORD);
static_assert(windows::ctrl_close_event == CTRL_CLOSE_EVENT);
static_assert(windows::ctrl_shutdown_event == CTRL_SHUTDOWN_EVENT);
static_assert(windows::mem_commit == MEM_COMMIT);
static_assert(windows::mem_image == MEM_IMAGE);
static_assert(windows::load_library_search_default_dirs == LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
static_assert(windows::image_scn_mem_discardable == IMAGE_SCN_MEM_DISCARDABLE);
static_assert(windows::image_scn_mem_execute == IMAGE_SCN_MEM_EXECUTE);
static_assert(windows::image_scn_mem_read == IMAGE_SCN_MEM_READ);
static_assert(windows::page_any_writable ==
              (PAGE_READWRITE | PAGE_WRITECOPY | PAGE_EXECUTE_READWRITE | PAGE_EXECUTE_WRITECOPY));
static_assert(windows::page_any_readable ==
              (windows::page_any_writable | PAGE_READONLY | PAGE_EXECUTE_READ));

using region = windows::memory_basic_information;
static_assert(sizeof(region) == sizeof(MEMORY_BASIC_INFORMATION));
static_assert(offsetof(region, base_address) == offsetof(MEMORY_BASIC_INFORMATION, BaseAddress));
static_assert(offsetof(region, region_size) == offsetof(MEMORY_BASIC_INFORMATION, RegionSize));
static_assert(offsetof(region, state) == offsetof(MEMORY_BASIC_INFORMATION, State));
static_assert(offsetof(region, protect) == offsetof(MEMORY_BASIC_INFORMATION, Protect));
static_assert(offsetof(region, allocation_base) ==
              offsetof(MEMORY_BASIC_INFORMATION, AllocationBase));
static_assert(offsetof(region, type) == offsetof(MEMORY_BASIC_INFORMATION, Type));

using file = windows::image_file_header;
static_assert(windows::signature_offset_at == offsetof(IMAGE_DOS_HEADER, e_lfanew));
static_assert(windows::signature_size == offsetof(IMAGE_NT_HEADERS, FileHeader));
static_assert(sizeof(file) == sizeof(IMAGE_FILE_HEADER));
static_assert(offsetof(file, number_of_sections) == offsetof(IMAGE_FILE_HEADER, NumberOfSections));
static_assert(offsetof(file, size_of_optional_header) ==
              offsetof(IMAGE_FILE_HEADER, SizeOfOptionalHeader));

using section = windows::image_section_header;
static_assert(sizeof(section) == sizeof(IMAGE_SECTION_HEADER));
static_assert(offsetof(section, virtual_size) == offsetof(IMAGE_SECTION_HEADER, Misc));
static_assert(offsetof(section, virtual_address) == offsetof(IMAGE_SECTION_HEADER, VirtualAddress));
static_assert(offsetof(section, size_of_raw_data) == offsetof(IMAGE_SECTION_HEADER, SizeOfRawData));
static_assert(offsetof(section, characteristics) ==
              offsetof(IMAGE_SECTION_HEADER, Characteristics));

#endif
