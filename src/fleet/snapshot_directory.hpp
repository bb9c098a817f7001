#pragma once

#include <map>

#include "facts/machine.hpp"
#include "files/file_tree.hpp"

// A snapshot directory: NODE.json for each node that responded, and unanswered.txt, which lists the
// missing nodes.
namespace cuvet {

using ReasonsByNode = std::map<std::string, std::string>;

// Returns one Machine per group of nodes that differ only in name and GPU UUIDs. An unreadable
// snapshot affects only its node. `shell_variables` are the user's, and apply to snapshots from a
// sweep.
std::vector<Machine> read_fleet(const FileTree& tree, const std::string& directory,
                                const EnvironmentVariables& shell_variables);

// Makes a Machine from the `node` in another machine's snapshot.
Machine make_remote_machine(Node node, const EnvironmentVariables& shell_variables);

std::string get_snapshot_path(const std::string& directory, const std::string& node_name);
// False if the snapshot is missing or unreadable.
bool has_snapshot(const FileTree& tree, const std::string& directory, const std::string& node_name);
ReasonsByNode read_missing_nodes(const FileTree& tree, const std::string& directory);
void save_missing_nodes(const std::string& directory, const ReasonsByNode& reasons);

}  // namespace cuvet
