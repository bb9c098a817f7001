#pragma once

#include <optional>

#include "facts/inventory.hpp"
#include "facts/node.hpp"
#include "facts/target.hpp"
#include "files/file_tree.hpp"

// Serializes node and software facts as JSON. docs/snapshots.md describes the format and how to
// change it.
namespace cuvet {

struct SavedSoftware {
  Target target;
  EnvironmentVariables variables;  // with the environment activated
  bool is_default_target = false;
  Inventory inventory;
};

struct Snapshot {
  std::string capture_time;  // UTC
  Node node;
  std::optional<SavedSoftware> software;
};

std::string to_json(const Snapshot& snapshot);

// Whether the extension or first bytes of `path` indicate a snapshot. Does not validate it.
bool is_snapshot(const FileTree& tree, const std::string& path);
// These throw ReadError with a user-facing message.
Snapshot parse_snapshot(const std::string& text);
Snapshot read_snapshot(const FileTree& tree, const std::string& path);

}  // namespace cuvet
