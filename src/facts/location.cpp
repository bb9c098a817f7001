#include "facts/location.hpp"

#include <utility>

#include "support/format.hpp"

namespace cuvet {
namespace {

Location make_location(Location::Kind kind, std::string name) {
  Location location;
  location.kind = kind;
  location.name = std::move(name);
  return location;
}

}  // namespace

Location Location::from_file(std::string path, SourceRange range) {
  Location location = make_location(Kind::file, std::move(path));
  location.range = range;
  return location;
}

Location Location::from_archive_member(std::string archive, std::string path) {
  Location location = from_file(std::move(path));
  location.archive = std::move(archive);
  return location;
}

Location Location::from_variable(std::string name) {
  return make_location(Kind::variable, std::move(name));
}

Location Location::from_gpu(std::string name) {
  return make_location(Kind::gpu, std::move(name));
}

Location Location::from_package(std::string label) {
  return make_location(Kind::package, std::move(label));
}

Location Location::from_label(std::string text) {
  return make_location(Kind::label, std::move(text));
}

std::string to_string(const Location& location) {
  std::string text =
      location.archive.empty() ? location.name : location.archive + ":" + location.name;
  if (const uint64_t line = location.range.begin.line; line != 0) {
    text = text.empty() ? format_string("line {}", line) : format_string("{}:{}", text, line);
  }
  return location.installed_item.empty() ? text
                                         : format_string("{} ({})", location.installed_item, text);
}

}  // namespace cuvet
