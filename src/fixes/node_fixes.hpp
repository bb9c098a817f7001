#pragma once

#include <map>

#include "diagnostics/finding.hpp"
#include "facts/node.hpp"

// Fixes for a node, from data/node_fixes.toml.
namespace cuvet {

// Appends to `finding` the rows of `id` that match the execution context of `node`.
// `placeholder_values` are substituted into their commands.
void add_node_fixes(Finding& finding, const Node& node, NodeFixId id,
                    std::map<std::string, std::string> placeholder_values = {});

// Describes `finding`, its evidence and its first fix that needs root; empty if no fix does.
std::string format_administrator_message(const Finding& finding, const Node& node);

}  // namespace cuvet
