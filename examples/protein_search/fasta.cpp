#include <protein_search/fasta.hpp>

#include <protein_search/input_file.hpp>
#include <protein_search/lines.hpp>

#include <algorithm>
#include <array>
#include <cctype>
#include <stdexcept>
#include <string_view>
#include <utility>

namespace protein {
namespace {

constexpr std::string_view blanks = " \t";
constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
constexpr std::string_view no_break_space = "\xC2\xA0";
constexpr std::string_view comment_marks = ";#";
constexpr residue not_a_residue = 255;
constexpr auto stop_codon = static_cast<residue>(alphabet.find('*'));

constexpr std::array<residue, 256> residue_of = [] {
  std::array<residue, 256> table{};
  for (residue& entry : table) entry = not_a_residue;
  for (std::size_t letter = 'A'; letter <= 'Z'; ++letter) {
    // BLOSUM62 has no J, O or U, so they score as the unknown residue.
    const std::size_t known = alphabet.find(static_cast<char>(letter));
    table[letter] = static_cast<residue>(known < alphabet.size() ? known : alphabet.find('X'));
    table[letter - 'A' + 'a'] = table[letter];
  }
  table['*'] = stop_codon;
  return table;
}();

std::string describe(char character) {
  const auto byte = static_cast<unsigned char>(character);
  if (std::isprint(byte) != 0) return std::string("'") + character + "'";
  return "the byte " + std::to_string(byte);
}

bool starts_with(std::string_view text, std::string_view start) {
  return text.substr(0, start.size()) == start;
}

/// Text that was copied from a web page has no-break spaces for blanks.
std::string_view without_leading_blanks(std::string_view text) {
  for (;; text.remove_prefix(no_break_space.size())) {
    text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
    if (!starts_with(text, no_break_space)) return text;
  }
}

class fasta_reader {
 public:
  explicit fasta_reader(std::string name) : name_(std::move(name)) {}

  void add_line(std::string_view line, line_end end) {
    ++line_;
    // Files that were joined with cat have a mark in the middle.
    if (starts_with(line, byte_order_mark)) line.remove_prefix(byte_order_mark.size());
    line = without_leading_blanks(line);
    if (line.empty()) {
      if (end == line_end::line_feed) end_last_text_in_line_feed();
      return;
    }
    last_text_line_ = line_;
    if (starts_with(line, ">")) {
      start_sequence(line.substr(1), end);
    } else if (line.find_first_of(comment_marks) == 0) {
      note_comment(end);
    } else {
      add_residues(line, end);
    }
  }

  sequences finish() {
    if (read_.empty()) refuse(std::max<std::size_t>(line_, 1), "there are no sequences");
    end_sequence();
    return std::move(read_);
  }

 private:
  [[noreturn]] void refuse(std::size_t line, const std::string& problem) const {
    throw std::runtime_error(name_ + ":" + std::to_string(line) + ": " + problem);
  }

  void start_sequence(std::string_view header, line_end end) {
    if (!read_.empty()) end_sequence();
    header = without_leading_blanks(header);
    const std::string_view id =
        header.substr(0, std::min(header.find_first_of(blanks), header.find(no_break_space)));
    if (id.empty()) refuse(line_, "the header has no id after '>'");
    // NCBI separates the titles in a description with control characters, so only the id has none.
    for (const char character : id) {
      if (std::iscntrl(static_cast<unsigned char>(character)) != 0) {
        refuse(line_, "the header holds " + describe(character));
      }
    }
    read_.push_back({std::string(id), {}});
    header_line_ = line_;
    comment_return_line_ = 0;
    header_end_ = end;
    header_may_be_split_ = false;
    follows_comment_ = false;
  }

  /// A carriage return leaves nothing in doubt if only blanks follow it before a line feed.
  void end_last_text_in_line_feed() {
    if (header_line_ == last_text_line_) header_end_ = line_end::line_feed;
    if (comment_return_line_ == last_text_line_) comment_return_line_ = earlier_return_line_;
  }

  void note_comment(line_end end) {
    follows_comment_ = true;
    earlier_return_line_ = comment_return_line_;
    if (end == line_end::carriage_return) comment_return_line_ = line_;
  }

  void add_residues(std::string_view line, line_end end) {
    if (read_.empty()) {
      refuse(line_, "expected a '>' header but found " + describe(line.front()) +
                        "; the input must be FASTA in ASCII or UTF-8, plain or gzipped");
    }
    // In ">id\rkinase\nMKV\n", the word may be residues or the rest of the header.
    if (header_may_be_split_) {
      refuse(header_line_,
             "the header holds a carriage return, but its sequence has line feeds; remove the "
             "carriage return, or use one kind of line end");
    }
    header_may_be_split_ = header_end_ == line_end::carriage_return && end == line_end::line_feed;

    if (comment_return_line_ != 0 && end == line_end::line_feed && header_end_ == end) {
      refuse(comment_return_line_,
             "the comment holds a carriage return, but its sequence has line feeds; remove the "
             "carriage return, or use one kind of line end");
    }

    std::vector<residue>& residues = read_.back().residues;
    // In the oldest files, a ';' line starts a sequence, and a '*' ends it.
    if (std::exchange(follows_comment_, false) && !residues.empty() &&
        residues.back() == stop_codon) {
      refuse(line_, "sequence '" + read_.back().id +
                        "' goes on after a '*' and a comment; if "
                        "another starts here, give it a '>' header");
    }
    while (!line.empty()) {
      const residue code = residue_of[static_cast<unsigned char>(line.front())];
      if (code != not_a_residue) {
        residues.push_back(code);
        line.remove_prefix(1);
      } else if (const auto rest = without_leading_blanks(line); rest.size() < line.size()) {
        line = rest;
      } else {
        refuse(line_,
               describe(line.front()) + " is not a residue; a sequence holds letters and '*'");
      }
    }
    if (!residues.empty() &&
        residues.size() - (residues.back() == stop_codon ? 1 : 0) > max_length) {
      refuse(line_, "sequence '" + read_.back().id + "' is over the limit of " +
                        std::to_string(max_length) + " residues");
    }
  }

  void end_sequence() {
    std::vector<residue>& residues = read_.back().residues;
    // A final '*' marks the end of a translation and is no part of the protein.
    while (!residues.empty() && residues.back() == stop_codon) residues.pop_back();
    if (residues.empty()) refuse(header_line_, "sequence '" + read_.back().id + "' is empty");
    residues.shrink_to_fit();
  }

  std::string name_;
  std::size_t line_ = 0;
  std::size_t header_line_ = 0;
  line_end header_end_ = line_end::line_feed;
  bool header_may_be_split_ = false;
  std::size_t comment_return_line_ = 0;  ///< Of this sequence's last comment that ends in one.
  std::size_t earlier_return_line_ = 0;  ///< The same, before the last comment.
  std::size_t last_text_line_ = 0;       ///< The last line that is not blank.
  bool follows_comment_ = false;
  sequences read_;
};

}  // namespace

sequences read_fasta_file(const std::string& path) {
  input_file input(path);
  fasta_reader reader(input_name(path));
  try {
    for_each_line(input, [&](std::string_view line, line_end end) { reader.add_line(line, end); });
  } catch (const std::runtime_error&) {
    // Damaged gzip data turns into wrong text before its checksum fails, so blame the real cause.
    input.check_rest();
    throw;
  }
  return reader.finish();
}

}  // namespace protein
