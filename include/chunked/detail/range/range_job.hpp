#pragma once

#include <chunked/detail/checkpoint/identity.hpp>
#include <chunked/detail/checkpoint/job_checkpoint.hpp>
#include <chunked/detail/config.hpp>
#include <chunked/detail/cuda/cuda_api.hpp>
#include <chunked/detail/cuda/stream_memory.hpp>
#include <chunked/detail/entry/host_calls.hpp>
#include <chunked/detail/range/range_executor.hpp>
#include <chunked/detail/run/run_loop.hpp>
#include <chunked/detail/setup/run_call.hpp>
#include <chunked/detail/sizing/range_sizer.hpp>

#include <memory>
#include <string>
#include <utility>

CHUNKED_DETAIL_BEGIN_MODULE_LOCAL
namespace chunked::detail {

/// A call of for_each_range, as run_call() takes it.
struct range_job {
  cuda_api& cuda;
  const range_call& call;

  [[nodiscard]] facts shared_shape() const { return shared_shape_of(call.set); }
  [[nodiscard]] bool check_shape() const { return call.set.count != 0; }

  [[nodiscard]] checkpoint_subject describe(const declared_buffers& /*declared*/) const {
    facts identity = identify_items("for_each_range", call.function.name, call.set.count);
    identity.push_back({"multiple", std::to_string(call.set.multiple)});
    return {std::move(identity),
            std::make_unique<stream_memory>(cuda, call.set.stream),
            {{call.function.object}}};
  }

  report run(const job_settings& settings, job_saver& saver) const {
    range_executor work(cuda, call);
    return run_job<range_sizer>(work, settings, saver);
  }
};

}  // namespace chunked::detail
CHUNKED_DETAIL_END_MODULE_LOCAL
