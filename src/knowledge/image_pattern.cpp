#include "knowledge/image_pattern.hpp"

#include "support/format.hpp"

namespace cuvet {
namespace {

using CaptureGroups = std::map<std::string, std::string>;

// 12.1 for 121 and 12-1, and 3.10 for 310.
Version parse_tag_version(std::string text, bool is_python) {
  std::ranges::replace(text, '-', '.');
  if (!text.contains('.') && text.size() > (is_python ? 1 : 2)) {
    text.insert(is_python ? 1 : text.size() - 1, ".");
  }
  return Version(text);
}

SystemComponents make_system_components(const data::ImageRow& row, CaptureGroups groups) {
  const auto substitute_groups = [&](std::string_view text_template) {
    std::string text(text_template);
    for (const auto& [name, group_value] : groups) {
      text = replace_all(text, format_string("{{{}}}", name), group_value);
    }
    return text;
  };
  const auto get_value = [&](const char* group_name, std::string_view row_value) {
    return groups[group_name].empty() ? substitute_groups(row_value) : groups[group_name];
  };
  SystemComponents system{
      .cuda = parse_tag_version(get_value("cuda", row.cuda), false),
      .cudnn = Version(get_value("cudnn", row.cudnn)),
      .python = parse_tag_version(get_value("python", row.python), true).get_major_minor(),
      .os = get_value("os", row.os),
      .provided_components = ComponentSet::parse(row.holds),
      .has_conda = row.conda.has_value()};
  system.has_compat_driver = row.compat && system.cuda.major() >= 10;
  groups["cuda_digits"] = replace_all(system.cuda.get_text(), ".", "");
  for (const std::string_view package : row.packages) {
    system.packages.push_back(substitute_groups(package));
  }
  return system;
}

}  // namespace

ImagePattern::ImagePattern(const data::ImageRow& row) : row_(row), literal_prefix_(row.name) {
  const size_t metacharacter_offset = literal_prefix_.find_first_of("\\([*+?|");
  if (metacharacter_offset == std::string::npos) return;
  pattern_ = Regex(literal_prefix_);
  literal_prefix_.resize(metacharacter_offset == 0 ? 0 : metacharacter_offset - 1);
}

std::optional<SystemComponents> ImagePattern::match_name(const std::string& name) const {
  if (is_literal() ? name != literal_prefix_ : !name.starts_with(literal_prefix_)) {
    return std::nullopt;
  }
  auto groups = is_literal() ? CaptureGroups() : pattern_.match_named_groups(name);
  if (!groups) return std::nullopt;
  return make_system_components(row_, std::move(*groups));
}

}  // namespace cuvet
