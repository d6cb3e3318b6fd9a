#pragma once

#include <chunked/control.hpp>
#include <chunked/detail/config.hpp>
#include <chunked/detail/control/control_state.hpp>
#include <chunked/detail/job/job_settings.hpp>

#include <memory>

// The members of control, which every kind of job needs.
// NOLINTBEGIN(misc-definitions-in-headers): in compiled mode, one source file includes this
namespace chunked {

CHUNKED_DETAIL_ENGINE_FUNCTION control::control()
    : contents_(std::make_shared<detail::control_state>()) {}

CHUNKED_DETAIL_ENGINE_FUNCTION void control::cancel() const { contents_->cancel(); }
CHUNKED_DETAIL_ENGINE_FUNCTION void control::pause() const { contents_->pause(); }
CHUNKED_DETAIL_ENGINE_FUNCTION void control::resume() const { contents_->resume(); }
CHUNKED_DETAIL_ENGINE_FUNCTION void control::reset() const { (*contents_).reset(); }

CHUNKED_DETAIL_ENGINE_FUNCTION void control::set_budget(duration budget) const {
  detail::check_budget(budget, "the argument of set_budget()");
  contents_->set_budget(budget);
}

CHUNKED_DETAIL_ENGINE_FUNCTION progress control::progress() const { return contents_->latest(); }

}  // namespace chunked
// NOLINTEND(misc-definitions-in-headers)
