#pragma once

#include <stdexcept>

namespace test {

/// PTX that cannot be loaded, or a fault in a launch.
class interpreter_error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace test
