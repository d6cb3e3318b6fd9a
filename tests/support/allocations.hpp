#pragma once

namespace test {

/// How often this thread has called operator new.
unsigned count_allocations();

}  // namespace test
