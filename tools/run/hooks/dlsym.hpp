#pragma once

// What dlsym.cpp needs of look_ups.hpp.
namespace chunked_run {

bool has_hook(const char* name);

/// dlsym for a name that has one.
void* look_up_hooked(void* handle, const char* name, const void* caller);

}  // namespace chunked_run
