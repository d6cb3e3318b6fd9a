#pragma once

// Includes NVTX 3 where that does no harm.
//
// Toolkits before 12.9 also have the header of NVTX 2, which needs a library and cannot share a
// source file with that of NVTX 3. If the program has included it, there are no ranges. If it does
// so later, the guard leaves it with NVTX 3, which has the same calls.
// On Windows it would bring <windows.h>, so there the program has to include it.
#if !defined(_WIN32) && !defined(NVTX_DISABLE) && !defined(NVTX_VERSION) && \
    __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>
#define NVTOOLSEXT_H_
#endif

#include <cstdint>
#include <optional>
