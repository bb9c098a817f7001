#pragma once

#include <memory>
#include <vector>

#include "data/tables.hpp"

namespace cuvet {

// The rows of one --catalogue file, in the types of the built-in tables.
struct UserRows {
  std::vector<data::ReleaseRow> releases;
  std::vector<data::ImageRow> images;
  std::vector<std::shared_ptr<const void>> storage;  // owns what the rows' views refer to
};

// `text` is the contents of the file. Throws ReadError if it is invalid.
UserRows parse_user_rows(std::string_view text);

}  // namespace cuvet
