#pragma once

// With these, the host's compiler can parse the device code too, in a third of nvcc's time.

#define __launch_bounds__(...)
unsigned long long __cvta_generic_to_shared(const void* address);
