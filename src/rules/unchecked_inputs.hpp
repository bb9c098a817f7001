#pragma once

#include "rules/node_context.hpp"
#include "rules/root_context.hpp"

// Reports, as unchecked, each input that the rules needed and could not read.
namespace cuvet {

void report_unreadable_files(const RootContext& context);

// `has_unexplained_failure` is true if CUDA did not initialize and no rule reported an error.
void report_unprobed_driver(const NodeContext& context, bool has_unexplained_failure);

}  // namespace cuvet
