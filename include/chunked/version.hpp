#pragma once

// Macros, so that #if can read them. The CMake package takes its version from here.
// NOLINTBEGIN(modernize-macro-to-enum)
#define CHUNKED_VERSION_MAJOR 2
#define CHUNKED_VERSION_MINOR 0
#define CHUNKED_VERSION_PATCH 0
// NOLINTEND(modernize-macro-to-enum)
