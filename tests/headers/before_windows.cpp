// The library leaves <windows.h> to the program, which may then configure it as it likes.

#ifdef _WIN32

#include <chunked/chunked.hpp>

#if defined(_WINDOWS_) || defined(_WINDEF_)
#error "The library has included <windows.h>."
#endif

#include <winsock2.h>

#include <windows.h>

#endif
