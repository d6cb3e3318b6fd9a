#pragma once

#include <chunked/detail/config.hpp>
#include <chunked/detail/fatbin/bytes.hpp>
#include <chunked/detail/fatbin/function_list.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace chunked::detail::fatbin {

/// Reads what a cubin, which is a 64-bit ELF file, says about its source.
template <class Lazy = void>
class cubin {
 public:
  /// The bytes must outlive it.
  CHUNKED_DETAIL_COLD explicit cubin(std::string_view bytes) : bytes_(bytes) {
    if (!begins_with(bytes, "\177ELF\2\1")) refuse_damaged<Lazy>("a cubin is not an ELF file");
    const auto table = number_at<std::uint64_t>(bytes, 40);
    std::uint64_t count = number_at<std::uint16_t>(bytes, 60);
    std::uint32_t names = number_at<std::uint16_t>(bytes, 62);
    // Numbers that are too large for the file's header are in the first section's.
    const std::string_view first = part_of<Lazy>(bytes, table, header_size, "a cubin");
    if (count == 0) count = number_at<std::uint32_t>(first, 32);
    if (names == 0xFFFF) names = number_at<std::uint32_t>(first, 40);
    headers_ = part_of<Lazy>(bytes, table, count * header_size, "a cubin");
    names_ = contents(header(names));
  }

  CHUNKED_DETAIL_COLD void add_functions(function_list& functions) const {
    constexpr std::size_t symbol_size = 24;
    constexpr unsigned function_type = 2;
    constexpr unsigned kernel_mark = 0x10;
    const std::string_view table = only_section(".symtab");
    if (table.empty()) refuse_damaged<Lazy>("a cubin has no table of symbols");
    const std::string_view symbols = contents(table);
    const std::string_view names = contents(header(number_at<std::uint32_t>(table, 40)));
    for (std::size_t at = 0; at < symbols.size(); at += symbol_size) {
      const unsigned type_and_binding = number_at<std::uint8_t>(symbols, at + 4);
      const bool is_defined = number_at<std::uint16_t>(symbols, at + 6) != 0;
      if (type_and_binding % 16 != function_type || !is_defined) continue;
      function_kind kind =
          type_and_binding / 16 == 0 ? function_kind::internal : function_kind::external;
      if ((number_at<std::uint8_t>(symbols, at + 5) & kernel_mark) != 0) {
        kind = function_kind::kernel;
      }
      functions[std::string(text_at<Lazy>(names, number_at<std::uint32_t>(symbols, at)))] = kind;
    }
  }

  /// The architecture of the PTX that it was compiled from, or 0 if it does not say.
  [[nodiscard]] CHUNKED_DETAIL_COLD unsigned ptx_architecture() const {
    constexpr unsigned last_version_with_flags = 7;
    if (number_at<std::uint8_t>(bytes_, 8) <= last_version_with_flags) {
      return number_at<std::uint8_t>(bytes_, 50);
    }
    std::string_view note = only_section(".note.nv.cuinfo");
    // Its name in CUDA 12.
    if (note.empty()) note = only_section(".note.nv.cuver");
    return note.empty() ? 0U : number_at<std::uint16_t>(contents(note), note_header_size + 2);
  }

  /// The PTX that -lineinfo and -G keep for debuggers, or nothing. ptxas blanks the lines that
  /// begin with a comment, .loc or .file, and the data in .section directives.
  [[nodiscard]] CHUNKED_DETAIL_COLD std::string ptx() const {
    const std::string_view section = only_section(".nv_debug_ptx_txt");
    std::string text(section.empty() ? section : contents(section));
    for (char& letter : text) {
      if (letter == '\0') letter = '\n';
    }
    return text;
  }

  /// What ptxas was told, which always includes -arch. CUDA 12 notes it only from sm_100 on.
  [[nodiscard]] CHUNKED_DETAIL_COLD std::string_view ptxas_options() const {
    const std::string_view section = only_section(".note.nv.tkinfo");
    if (section.empty()) return {};
    // A note has a version, the offsets of five texts, and those texts. The second names the tool.
    constexpr std::size_t texts_at = 24;
    const std::string_view notes = contents(section);
    for (std::uint64_t at = 0; at < notes.size();) {
      const std::string_view note = part_of<Lazy>(
          notes, at + note_header_size, number_at<std::uint32_t>(notes, at + 4), "a cubin's note");
      const auto text = [&](std::size_t index) {
        return text_at<Lazy>(note, texts_at + number_at<std::uint32_t>(note, 4 + 4 * index));
      };
      // Those of CUDA 12 and 13.
      const auto version = number_at<std::uint32_t>(note, 0);
      if (version != 0x81 && version != 2) return {};
      at += note_header_size + (note.size() + 3) / 4 * 4;
      // A device link has a note for itself, and then one for each file.
      if (text(1) == "ptxas") return at < notes.size() ? std::string_view() : text(4);
    }
    return {};
  }

 private:
  static constexpr std::uint64_t header_size = 64;
  /// Three numbers and "NVIDIA Corp".
  static constexpr std::uint64_t note_header_size = 24;

  [[nodiscard]] std::string_view header(std::uint64_t index) const {
    return part_of<Lazy>(headers_, index * header_size, header_size, "a cubin");
  }

  [[nodiscard]] std::string_view contents(std::string_view section) const {
    return part_of<Lazy>(bytes_, number_at<std::uint64_t>(section, 24),
                         number_at<std::uint64_t>(section, 32), "a cubin's section");
  }

  /// The header of the section whose name begins so. Empty unless there is exactly one.
  [[nodiscard]] CHUNKED_DETAIL_COLD std::string_view only_section(std::string_view start) const {
    std::string_view found;
    for (std::uint64_t index = 0; index < headers_.size() / header_size; ++index) {
      const std::string_view section = header(index);
      const std::string_view name = text_at<Lazy>(names_, number_at<std::uint32_t>(section, 0));
      // Relocatable code adds a dot and a number.
      if (!begins_with(name, start) || (name != start && name[start.size()] != '.')) continue;
      if (!found.empty()) return {};
      found = section;
    }
    return found;
  }

  std::string_view bytes_;
  std::string_view headers_;
  std::string_view names_;
};

}  // namespace chunked::detail::fatbin
