#pragma once

#include <chunked/chunked.hpp>

#include <atomic>
#include <cstdint>

chunked::report launch_in_library(const chunked::options& options);

/// Adds the indices up to 1000.
chunked::report sum_in_library(const chunked::options& options, std::atomic<std::uint64_t>& sum);
