#include "knowledge/node_fixes.hpp"

#include "knowledge/row_conversion.hpp"

namespace cuvet {

const std::vector<NodeFix>& get_node_fixes() {
  static const std::vector<NodeFix> k_node_fixes =
      convert_rows(data::k_node_fixes.node_fixes, [](const data::NodeFixRow& row) {
        return NodeFix{.id = row.name,
                       .contexts = copy_strings(row.contexts),
                       .excluded_contexts = copy_strings(row.excluded_contexts),
                       .summary = std::string(row.summary),
                       .caveats = copy_strings(row.caveats),
                       .commands = copy_strings(row.commands),
                       .excludes_node = row.excludes_node,
                       .needs_root = row.needs_root};
      });
  return k_node_fixes;
}

}  // namespace cuvet
