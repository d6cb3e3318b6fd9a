#pragma once

namespace bench {

inline constexpr const char* tiny_job_name = "tiny_job";

/// Adds the benchmark of a job of one block that does next to nothing.
void register_tiny_job();

}  // namespace bench
