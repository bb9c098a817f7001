#include "report/loaded_libraries_text.hpp"

#include <span>

#include "support/format.hpp"

namespace cuvet {
namespace {

std::string format_file_candidate(const Software& software, const FileCandidate& candidate) {
  const Version& version = candidate.binary->version;
  return abbreviate_site_packages(software.format_path(candidate.path)) +
         (version ? " (" + version.get_text() + ")" : "");
}

void add_candidate_rows(std::vector<StyledLine>& rows, const Software& software,
                        const std::string& name, const FileCandidate& selected,
                        std::span<const FileCandidate> shadowed) {
  const bool has_reason = selected.directory.search_method != SearchMethod::default_directory ||
                          selected.directory.path != selected.path;
  rows.push_back({name, format_file_candidate(software, selected) +
                            (has_reason ? ", by " + selected.directory.format_reason() : "")});
  for (const FileCandidate& candidate : shadowed) {
    rows.push_back({"", {"shadows " + format_file_candidate(software, candidate), TextStyle::dim}});
  }
}

void write_mapped_libraries(TerminalWriter& writer, const Software& software) {
  std::map<std::string, Strings> names_by_directory;
  for (const std::string& path : software.target->mapped_libraries) {
    if (is_driver_library(path) || find_nvidia_library(path) != nullptr) {
      names_by_directory[get_parent_path(path)].push_back(get_file_name(path));
    }
  }
  std::vector<StyledLine> rows;
  for (auto& [directory, names] : names_by_directory) {
    std::ranges::sort(names);
    rows.push_back({abbreviate_site_packages(software.format_path(directory)), join(names, " ")});
  }
  if (rows.empty()) return;
  writer.write_blank_line();
  writer.write_paragraph({"Mapped NVIDIA libraries:"});
  writer.write_table(4, rows);
}

}  // namespace

std::string abbreviate_site_packages(const std::string& text) {
  constexpr std::string_view k_site_packages = "/site-packages/";
  const size_t python_offset = text.find("lib/python");
  const size_t site_packages_offset = text.find(k_site_packages);
  const bool is_relative =
      python_offset == 0 || (python_offset != std::string::npos && text[python_offset - 1] == ' ');
  if (!is_relative || site_packages_offset == std::string::npos ||
      site_packages_offset < python_offset) {
    return text;
  }
  return text.substr(0, python_offset) + ".../" +
         abbreviate_site_packages(text.substr(site_packages_offset + k_site_packages.size()));
}

void write_loaded_libraries(TerminalWriter& writer, const Software& software, bool verbose) {
  if (!verbose) return write_mapped_libraries(writer, software);
  for (const Root& root : software.roots) {
    std::vector<StyledLine> rows;
    root.for_each_object([&](const LoadedObject& object, const ObjectUsage& usage) {
      if (is_system_library(object.get_binary().get_name()) && object.shadowed.empty() &&
          !usage.is_entry_point) {
        return;
      }
      add_candidate_rows(rows, software, get_file_name(object.file.path), object.file,
                         object.shadowed);
    });
    for (const MissingLibrary& missing : root.missing_libraries) {
      rows.push_back({missing.name, {"not found", TextStyle::error}});
    }
    for (const Tool& tool : root.tools) {
      const std::string& gpus = tool.spec->gpus.get_text();
      const std::string name =
          gpus.empty() ? tool.spec->name : format_string("{} for CC {}", tool.spec->name, gpus);
      if (tool.candidates.empty()) {
        rows.push_back({name, {"not found", TextStyle::error}});
      } else if (tool.spec->library.empty()) {
        add_candidate_rows(rows, software, name, tool.candidates.front(),
                           std::span(tool.candidates).subspan(1));
      }
    }
    writer.write_blank_line();
    writer.write_paragraph({{root.name, TextStyle::bold}, " loads:"});
    writer.write_table(4, rows);
  }
}

}  // namespace cuvet
