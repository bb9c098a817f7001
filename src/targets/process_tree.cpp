#include "targets/process_tree.hpp"

#include "knowledge/libraries.hpp"
#include "support/format.hpp"
#include "support/path.hpp"
#include "targets/target.hpp"

namespace cuvet {
namespace {

constexpr std::string_view k_null_separator("\0", 1);

std::string make_proc_path(int pid, std::string_view name) {
  return format_string("/proc/{}/{}", pid, name);
}

std::string resolve_link_or_empty(const FileTree& tree, const std::string& path) {
  try {
    return tree.get_real_path(path).value_or("");
  } catch (const ReadError&) {
    return "";
  }
}

// Returns the fields of /proc/PID/stat (state, ppid, ...) after the command name, which is in
// parentheses and can contain any character.
std::vector<int64_t> read_stat_fields(const FileTree& tree, int pid) {
  const std::string text = tree.read_text_or_empty(make_proc_path(pid, "stat"));
  std::vector<int64_t> fields;
  for (const std::string_view token :
       split_tokens(std::string_view(text).substr(text.rfind(')') + 1))) {
    fields.push_back(parse_integer(token));
  }
  fields.resize(13);
  return fields;
}

std::multimap<int, int> read_children_by_parent(const FileTree& tree) {
  std::multimap<int, int> children;
  for (const std::string& name : tree.list_names_or_empty("/proc")) {
    const auto pid = static_cast<int>(parse_integer(name));
    if (pid != 0) children.emplace(read_stat_fields(tree, pid)[1], pid);
  }
  return children;
}

// Not every kernel has /proc/PID/task/TID/children; the fallback scans all processes.
std::vector<int> find_descendants(const FileTree& tree, int root_pid) {
  const bool has_children_files =
      tree.exists(make_proc_path(root_pid, format_string("task/{}/children", root_pid)));
  const auto children =
      has_children_files ? std::multimap<int, int>() : read_children_by_parent(tree);
  std::vector<int> pids{root_pid};
  for (size_t index = 0; index < pids.size(); ++index) {
    const int pid = pids[index];
    for (auto [child, end] = children.equal_range(pid); child != end; ++child) {
      append_unique(pids, child->second);
    }
    for (const std::string& thread :
         has_children_files ? tree.list_names_or_empty(make_proc_path(pid, "task")) : Strings()) {
      const std::string children_text =
          tree.read_text_or_empty(make_proc_path(pid, "task/" + thread + "/children"));
      for (const std::string_view child : split_tokens(children_text)) {
        append_unique(pids, static_cast<int>(parse_integer(child)));
      }
    }
  }
  return pids;
}

EnvironmentVariables read_process_variables(const FileTree& tree, int pid) {
  EnvironmentVariables variables{
      .working_directory = join_path("/", resolve_link_or_empty(tree, make_proc_path(pid, "cwd")))};

  const std::string environ_text = tree.read_text_or_empty(make_proc_path(pid, "environ"));
  for (const std::string_view assignment : split_tokens(environ_text, k_null_separator)) {
    variables.add_assignment(assignment);
  }
  return variables;
}

std::string get_invoked_path(const FileTree& tree, int pid, const std::string& executable,
                             const EnvironmentVariables& variables) {
  const std::string command_line = tree.read_text_or_empty(make_proc_path(pid, "cmdline"));
  try {
    const std::string path =
        resolve_argument_path(tree, command_line.substr(0, command_line.find('\0')), variables);
    return tree.get_real_path(path) == executable ? path : executable;
  } catch (const UsageError&) {
    return executable;
  }
}

}  // namespace

bool ProcessInfo::uses_cuda() const {
  return std::ranges::any_of(mapped_files, [](const std::string& path) {
    return is_driver_library(path) || find_nvidia_library(path) != nullptr;
  });
}

void ProcessTree::refresh_process(int pid) {
  const std::string executable = resolve_link_or_empty(*tree_, make_proc_path(pid, "exe"));
  const std::string maps = tree_->read_text_or_empty(make_proc_path(pid, "maps"));
  if (executable.empty() || maps.empty()) return;
  ProcessInfo& process = processes_[pid];
  if (process.mapped_files.empty() || process.mapped_files.front() != executable) {
    process = {.variables = read_process_variables(*tree_, pid), .mapped_files = {executable}};
    process.program_path = get_invoked_path(*tree_, pid, executable, process.variables);
  }
  process.has_ptx_compiler = maps.contains("/libnvidia-ptxjitcompiler.");
  for (const std::string_view line : split_tokens(maps, "\n")) {
    const size_t path_offset = line.find(" /");
    if (path_offset != std::string_view::npos && line.substr(0, path_offset).contains(" r-x") &&
        !line.ends_with(" (deleted)")) {
      append_unique(process.mapped_files, std::string(line.substr(path_offset + 1)));
    }
  }
  const std::vector<int64_t> fields = read_stat_fields(*tree_, pid);
  process.cpu_ticks = fields[11] + fields[12];
}

std::vector<int> ProcessTree::refresh() {
  std::vector<int> pids = find_descendants(*tree_, root_pid_);
  for (const int pid : pids) refresh_process(pid);
  // Limit the exited processes that are retained: a long job can start any number of them.
  std::erase_if(processes_, [&](const auto& entry) {
    return entry.first != root_pid_ && !contains(pids, entry.first) &&
           (processes_.size() > pids.size() + 64 || !entry.second.uses_cuda());
  });
  return pids;
}

std::vector<int> ProcessTree::get_pids() const {
  std::vector<int> pids;
  pids.reserve(processes_.size());
  for (const auto& [pid, process] : processes_) pids.push_back(pid);
  return pids;
}

bool ProcessTree::uses_cuda() const {
  return std::ranges::any_of(processes_,
                             [](const auto& entry) { return entry.second.uses_cuda(); });
}

size_t ProcessTree::count_mapped_files() const {
  size_t count = 0;
  for (const auto& [pid, process] : processes_) count += process.mapped_files.size();
  return count;
}

EnvironmentVariables ProcessTree::get_variables() const {
  for (const auto& [pid, process] : processes_) {
    if (process.uses_cuda()) return process.variables;
  }
  return processes_.contains(root_pid_) ? processes_.at(root_pid_).variables
                                        : EnvironmentVariables();
}

std::vector<Target> ProcessTree::read_targets(const CatalogueView& catalogue) const {
  const bool any_uses_cuda = uses_cuda();
  std::map<std::string, Target> targets_by_program;
  for (const auto& [pid, process] : processes_) {
    if (any_uses_cuda ? !process.uses_cuda() : pid != root_pid_) continue;
    if (!tree_->exists(process.program_path)) continue;
    const auto [entry, is_new] = targets_by_program.try_emplace(process.program_path);
    if (is_new) {
      entry->second = read_target(*tree_, process.program_path, process.variables, catalogue);
    }
    for (const std::string& path : process.mapped_files) {
      append_unique(entry->second.mapped_libraries, path);
    }
  }
  std::vector<Target> targets;
  targets.reserve(targets_by_program.size());
  for (auto& [program, target] : targets_by_program) targets.push_back(std::move(target));
  return targets;
}

void require_visible_process(const FileTree& tree, int pid) {
  if (!tree.exists(make_proc_path(pid, "stat"))) {
    throw UsageError(format_string("there is no process {}", pid));
  }
  if (tree.read_text_or_empty(make_proc_path(pid, "maps")).empty() ||
      !tree.exists(make_proc_path(pid, "root"))) {
    throw UsageError(
        format_string("cannot inspect process {}: it has exited, or belongs to another user", pid));
  }
  if (tree.get_status(make_proc_path(pid, "root"))->identity != tree.get_status("/")->identity) {
    throw UsageError(
        format_string("process {} is in a container with a different root file system; run cuvet "
                      "in that container",
                      pid));
  }
}

}  // namespace cuvet
