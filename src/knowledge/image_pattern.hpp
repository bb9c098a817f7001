#pragma once

#include "data/tables.hpp"
#include "knowledge/images.hpp"
#include "support/regex.hpp"

namespace cuvet {

// A row for container images or system packages, with the pattern of their names.
class ImagePattern {
 public:
  explicit ImagePattern(const data::ImageRow& row);

  [[nodiscard]] const data::ImageRow& get_row() const { return row_; }
  [[nodiscard]] bool is_literal() const { return pattern_.empty(); }
  // Returns nullopt unless `name` matches. The result has no `vendor_build`.
  [[nodiscard]] std::optional<SystemComponents> match_name(const std::string& name) const;

 private:
  data::ImageRow row_;
  std::string literal_prefix_;  // every matching name starts with this
  Regex pattern_;               // empty if `literal_prefix_` is the whole name
};

}  // namespace cuvet
