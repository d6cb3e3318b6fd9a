#include "measurements.hpp"

#include <chunked/detail/cuda/driver_modules.hpp>
#include <chunked/detail/ptx/rewriter.hpp>

#include <chrono>
#include <stdexcept>
#include <string>

namespace bench {
namespace {

namespace detail = chunked::detail;
using host_clock = std::chrono::steady_clock;

/// Each phase is a loop of about 50 instructions, then a shuffle and a barrier. The salt keeps the
/// driver's cache from serving it.
std::string kernel_of(int phases, const std::string& salt) {
  std::string text = R"(.version 8.0
.target sm_75
.address_size 64
.visible .entry phases(.param .u64 out, .param .u32 n) {
.shared .u32 word; .reg .b64 %out; .reg .b32 %x, %n;
ld.param.u64 %out, [out]; ld.param.u32 %n, [n]; mov.u32 %x, %tid.x; add.u32 %x, %x, )" +
                     salt + ";\n";
  for (int phase = 0; phase < phases; ++phase) {
    text += "{ .reg .b32 %i, %t<16>; .reg .pred %p; mov.u32 %i, 0;\nagain:\n";
    for (int step = 0; step < 16; ++step) {
      const std::string own = "%t" + std::to_string(step);
      text += detail::ptx::joined(
          {"shr.u32 ", own, ", %x, 7; xor.b32 %x, %x, ", own, "; mad.lo.u32 %x, %x, 77, %i;\n"});
    }
    text += R"(add.s32 %i, %i, 1; setp.lt.s32 %p, %i, %n; @%p bra again;
shfl.sync.bfly.b32 %x, %x, 1, 31, -1; red.shared.add.u32 [word], %x; bar.sync 0; }
)";
  }
  return text + "st.global.u32 [%out], %x; ret; }\n";
}

figures rewrite_time(int phases) {
  using milliseconds = std::chrono::duration<double, std::milli>;
  auto& modules = detail::driver_modules<>::of_module();
  modules.ensure_context();
  const auto now = std::chrono::system_clock::now().time_since_epoch().count();
  const std::string text = kernel_of(phases, std::to_string(now % 1'000'000'007));

  const auto start = host_clock::now();
  const detail::ptx::rewritten_kernel made = detail::ptx::rewriter({text}, "phases").rewrite({});
  const auto rewritten = host_clock::now();
  if (made.slicing != detail::ptx::slicing::in_loops) throw std::runtime_error(made.construct);
  modules.find_function(modules.load(made.text, made.optimisation), "phases");
  return {{{"rewrite_ms", milliseconds(rewritten - start).count()},
           {"compile_ms", milliseconds(host_clock::now() - rewritten).count()}},
          {}};
}

}  // namespace

std::vector<measurement> rewrite_measurements() {
  return {{"rewrite/500_instructions", [] { return rewrite_time(10); }},
          {"rewrite/5000_instructions", [] { return rewrite_time(100); }}};
}

}  // namespace bench
