// The library after macros that other headers define. The standard library goes first, because
// GCC's would remove min and max, where Microsoft's leaves them.

#include <chunked/detail/system_headers.hpp>

#include <cuda_runtime_api.h>

// <windows.h>
#define min(a, b) @
#define max(a, b) @
#define small @
#define near @
#define far @
#define hyper @
#define interface @
// Qt
#define signals @
#define slots @
#define emit @
#define foreach @
#define forever @
// <term.h>
#define lines @
#define columns @
// X11
#define None @
#define Bool @
#define Status @
#define Success @
#define Always @
#define Above @
#define Below @
#define Complex @

#include <chunked/chunked.hpp>
#include <chunked/for_each.cuh>
#include <chunked/launch.cuh>
