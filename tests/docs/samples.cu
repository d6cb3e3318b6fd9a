#include "sample_context.cuh"

// The code samples of README.md and docs/, which need the header above.
#include <manual_samples.cuh>
