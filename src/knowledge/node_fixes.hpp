#pragma once

#include "data/ids.hpp"
#include "support/text.hpp"

// data/node_fixes.toml, which explains the keys.
namespace cuvet {

struct NodeFix {
  NodeFixId id{};
  Strings contexts;
  Strings excluded_contexts;
  std::string summary;
  Strings caveats;
  Strings commands;
  bool excludes_node = false;
  bool needs_root = false;
};

const std::vector<NodeFix>& get_node_fixes();

}  // namespace cuvet
