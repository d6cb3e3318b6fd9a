#include <chunked/engine.hpp>
