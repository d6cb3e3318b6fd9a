// Defines every hook but dlsym. exports.map lists those that the library shows to the process.

#include "hooks/compilers.hpp"
#include "hooks/graphs.hpp"
#include "hooks/launches.hpp"
#include "hooks/look_ups.hpp"
#include "hooks/modules.hpp"
#include "hooks/signals.hpp"
#include "system/process.hpp"

namespace {

/// The program may clear its environment, and may first call sigaction in a signal handler.
__attribute__((constructor)) void prepare() {
  chunked_run::given_settings();
  chunked_run::signal_wrapper::system_sigaction(SIGINT, nullptr, nullptr);
}

}  // namespace
