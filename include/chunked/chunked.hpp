#pragma once

// The part of the library that needs no CUDA compiler.

#include <chunked/detail/config.hpp>

// The public names.
#include <chunked/cancel_on_signals.hpp>
#include <chunked/checkpoint.hpp>
#include <chunked/control.hpp>
#include <chunked/devices.hpp>
#include <chunked/duration.hpp>
#include <chunked/enqueue.hpp>
#include <chunked/error.hpp>
#include <chunked/for_each_cpu.hpp>
#include <chunked/for_each_range.hpp>
#include <chunked/items.hpp>
#include <chunked/launch.hpp>
#include <chunked/launch_shape.hpp>
#include <chunked/loop_break.hpp>
#include <chunked/options.hpp>
#include <chunked/progress_bar.hpp>
#include <chunked/ptx_kernel.hpp>
#include <chunked/queued_job.hpp>
#include <chunked/report.hpp>
#include <chunked/version.hpp>
#include <chunked/warning.hpp>
#include <chunked/work_share.hpp>

#ifndef CHUNKED_COMPILED
#include <chunked/detail/system_headers.hpp>
#endif

#ifdef CHUNKED_DETAIL_INCLUDES_ENGINE
#include <chunked/detail/engine/host_functions.hpp>
#endif
