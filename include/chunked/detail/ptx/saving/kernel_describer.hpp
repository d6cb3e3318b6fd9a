#pragma once

#include <chunked/detail/ptx/analyses/liveness.hpp>
#include <chunked/detail/ptx/passes/place_entries.hpp>
#include <chunked/detail/ptx/saving/add_tags.hpp>
#include <chunked/detail/ptx/saving/address_flow.hpp>
#include <chunked/detail/ptx/saving/file_names.hpp>
#include <chunked/detail/ptx/saving/record_mapper.hpp>
#include <chunked/detail/ptx/saving/state_map.hpp>
#include <chunked/detail/ptx/state_describer.hpp>
#include <chunked/detail/text.hpp>
#include <chunked/error.hpp>

#include <memory>
#include <optional>
#include <string>
#include <vector>

// This folder runs only for a job with a checkpoint, once the callees are inlined. A file names
// only what the original PTX has, so that any rewrite of the kernel can go on from it. For that,
// each instruction knows its statement in the original, and each register its name there.
//
// address_flow.hpp finds which saved values are addresses, and add_tags.hpp marks those that may
// point into several buffers. record_mapper.hpp then turns the routes of the resuming threads into
// a state_map. With that, ../../rewritten/ converts records to the file's form and back, on the
// host.
namespace chunked::detail::ptx {

/// @param what Completes the sentence "the kernel ...".
[[noreturn]] inline void refuse_checkpoint(const std::string& what) {
  throw error(failure::misuse,
              without_controls(
                  joined({"the kernel ", what.substr(0, 600),
                          ", so a checkpoint could not restore it rightly. Change that, or leave "
                          "options.checkpoint.path empty."})));
}

/// Makes a kernel's state_map. It throws `misuse` for a kernel that cannot be restored.
template <class Lazy = void>
class kernel_describer final : public state_describer {
 public:
  /// Both outlive this.
  kernel_describer(const std::vector<argument_word>& words,
                   const std::vector<std::string>& statements)
      : words_(&words), statements_(&statements) {}

  void examine(program& whole, id kernel) override {
    program_ = &whole;
    code_ = &whole.functions[kernel].code;
    flow_ = std::make_unique<address_flow<Lazy>>(whole, kernel, *words_);
    check();
    names_ = std::make_unique<file_names<Lazy>>(whole, kernel);
    map_->code_hash = names_->code_hash();
    map_->pairs = flow_->roots.pairs;
    list_roots();
    for (const std::string& name : *statements_) {
      const origin found = names_->statement_named(name);
      if (found.exists()) entries_.push_back(found);
    }
    tags_ = tagger<Lazy>(*code_, *flow_).run();
  }

  [[nodiscard]] const std::vector<origin>& entries() const override { return entries_; }
  bool add_entries(body& code) const override { return place_entries<Lazy>(code, entries_); }

  void keep_tags(body& code) const override {
    const flow_graph graph(code);
    const liveness live(code, graph);
    for (const id at : graph.order()) {
      if (!code.blocks[at].point.exists()) continue;
      const id resumed = resume_block(code, at);
      for (const id reg : live.at_start_of(resumed)) {
        if (reg < tags_.size() && tags_[reg] != none)
          code.blocks[resumed].observed.push_back(tags_[reg]);
      }
    }
  }

  std::string describe_records(const resume_routes& routes, const kernel_state& state,
                               const printer& names) override {
    record_mapper<Lazy> mapper(*program_, *code_, *flow_, *names_, tags_, *map_);
    mapper.run(routes, state);
    check();
    return mapper.report_addresses(names);
  }

  [[nodiscard]] std::shared_ptr<const state_map> result() const override { return map_; }

 private:
  void check() const {
    if (!flow_->roots.problem.empty()) refuse_checkpoint(flow_->roots.problem);
  }

  void list_roots() {
    id_list outer_of(program_->variables.size(), none);
    for (const auto& own : flow_->roots.all) {
      address_root& root = map_->roots.emplace_back(own);
      if (own.variable == none) continue;
      const variable& named = program_->variables[own.variable];
      if (!named.is_kernel_parameter && (named.space <= state_space::shared || is_literal(named)))
        continue;
      if (outer_of[own.variable] == none) {
        outer_of[own.variable] = static_cast<id>(map_->outer.size());
        map_->outer.push_back({names_->of_variable(own.variable), names_->argument_of(own.variable),
                               std::string(named.name)});
      }
      root.outer = outer_of[own.variable];
      outer_memory& outer = map_->outer[root.outer];
      if (own.is == address_root::kind::variable) {
        outer.is_written = own.is_written;
        outer.indexed = own.indexed;
        if (!named.is_kernel_parameter) outer.numbers = own.reads;
      } else if (own.offset == root_table<Lazy>::any_word) {
        root.is_address = false;
      } else if (named.is_kernel_parameter && own.used_bytes != 0) {
        outer.numbers.push_back({own.offset, own.offset + own.used_bytes});
      }
    }
  }

  const std::vector<argument_word>* words_;
  const std::vector<std::string>* statements_;
  const program* program_{};
  body* code_{};
  std::unique_ptr<address_flow<Lazy>> flow_;
  std::unique_ptr<file_names<Lazy>> names_;
  std::vector<origin> entries_;
  id_list tags_;
  std::shared_ptr<state_map> map_ = std::make_shared<state_map>();
};

template <class Lazy = void>
class request_to_save final : public saving_request {
 public:
  [[nodiscard]] std::string key() const override {
    std::string text = "saved";
    for (const argument_word& one : words) {
      text += joined({one.is_pointer ? " *" : " ?", std::to_string(one.argument), "+",
                      std::to_string(one.offset)});
    }
    for (const std::string& one : statements) text += joined({" @", one});
    return text;
  }

  [[nodiscard]] std::unique_ptr<state_describer> make_describer() const override {
    return std::make_unique<kernel_describer<Lazy>>(words, statements);
  }

  std::vector<argument_word> words;
  std::vector<std::string> statements;  ///< At which threads have to be able to go on.
};

}  // namespace chunked::detail::ptx
