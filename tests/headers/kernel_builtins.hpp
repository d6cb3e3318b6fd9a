#pragma once

// With these, the host's compiler can parse the device code too, in a third of nvcc's time.

#ifndef __clang__
#define __clang_major__ 0
#define __clang_minor__ 0
#define __clang_patchlevel__ 0
#endif
#define __launch_bounds__(...)
unsigned long long __cvta_generic_to_shared(const void* address);
