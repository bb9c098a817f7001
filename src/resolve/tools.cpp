#include "resolve/tools.hpp"

#include "resolve/toolkit.hpp"

namespace cuvet {
namespace {

// Debian's /usr/bin/nvcc is a script that runs the real one.
FileCandidate resolve_nvcc_wrapper(const ResolveContext& context, FileCandidate candidate) {
  if (candidate.binary->format != BinaryFormat::script ||
      candidate.binary->path != "/usr/bin/nvcc") {
    return candidate;
  }
  if (const Binary* real_compiler =
          context.files->find_binary("/usr/lib/nvidia-cuda-toolkit/bin/nvcc")) {
    candidate.binary = real_compiler;
  }
  return candidate;
}

// Each of `expansions` is the path of a file, not a directory.
std::vector<FileCandidate> find_tool_candidates(const ResolveContext& context,
                                                const std::vector<SearchDirectory>& expansions,
                                                bool must_be_executable) {
  std::vector<FileCandidate> candidates;
  for (const SearchDirectory& expansion : expansions) {
    const Binary* binary = context.files->find_binary(expansion.path);
    if (binary == nullptr ||
        is_in_inaccessible_directory(*context.files, expansion.path, *binary)) {
      continue;
    }
    if (must_be_executable && !binary->is_executable && binary->error.empty()) continue;
    append_distinct_file(candidates,
                         resolve_nvcc_wrapper(context, {expansion.path, binary, expansion}));
  }
  return candidates;
}

void find_off_path_tools(Tool& tool, const ResolveContext& context) {
  const std::string name = tool.spec->name;
  const Strings relative_paths =
      name == "libdevice" ? Strings{"nvvm/libdevice/libdevice.10.bc", "lib/libdevice.10.bc"}
      : name == "NVVM"    ? Strings{"nvvm/lib64/libnvvm.so*"}
                          : Strings{"bin/" + name};
  for (const std::string& toolkit : context.list_likely_toolkits()) {
    for (const std::string& file : relative_paths) {
      for (const std::string& path : context.files->expand_glob(join_path(toolkit, file))) {
        if (contains(tool.searched_paths, path)) continue;
        if (const Binary* binary = context.files->find_binary(path)) {
          append_distinct_file(tool.off_path_candidates, {path, binary});
        }
      }
    }
  }
}

Version get_system_toolkit_release(const Tool& tool, const ResolveContext& context) {
  const std::string& prefix = context.get_environment().prefix;
  const auto is_from_environment = [&](const FileCandidate& candidate) {
    return candidate.directory.search_method == SearchMethod::variable ||
           is_inside(candidate.path, prefix);
  };
  if (tool.spec->name != "libdevice" || tool.candidates.empty() ||
      std::ranges::any_of(tool.candidates, is_from_environment)) {
    return {};
  }
  const std::string& path = tool.candidates.front().path;
  const Binary* ptxas =
      context.files->find_binary(path.substr(0, path.rfind("/nvvm/")) + "/bin/ptxas");
  return ptxas == nullptr ? Version() : ptxas->version.get_major_minor();
}

Tool search_for_tool(const ToolSpec& spec, const ResolveContext& context,
                     const PathTemplates& templates) {
  Tool tool{.spec = &spec};
  const std::vector<SearchDirectory> expansions = templates.expand_templates(spec.search_paths);
  for (const SearchDirectory& expansion : expansions) {
    append_unique(tool.searched_paths, expansion.path);
  }
  for (FileCandidate& candidate :
       find_tool_candidates(context, expansions, spec.name == "ptxas" || spec.name == "nvcc")) {
    const bool is_too_old =
        candidate.binary->version && candidate.binary->version < spec.min_version;
    (is_too_old ? tool.outdated_candidates : tool.candidates).push_back(std::move(candidate));
  }
  find_off_path_tools(tool, context);
  tool.system_toolkit_release = get_system_toolkit_release(tool, context);
  if (spec.name == "nvcc" && !tool.candidates.empty()) {
    tool.toolkit = inspect_toolkit(context, *tool.candidates.front().binary);
  }
  return tool;
}

Tool make_library_tool(const ToolSpec& spec, const Root& root) {
  Tool tool{.spec = &spec};
  if (const auto index = root.process.find_by_stem(spec.library)) {
    const LoadedObject& object = root.process.get_objects()[*index];
    tool.candidates = object.shadowed;
    tool.candidates.insert(tool.candidates.begin(), object.file);
  }
  return tool;
}

}  // namespace

void add_framework_tools(Root& root, const ResolveContext& context,
                         const PathTemplates& templates) {
  Strings resolved_names;
  for (const ToolSpec& spec : root.framework->tools) {
    if (contains(resolved_names, spec.name) || !spec.versions.contains(root.version)) continue;
    if (spec.gpus.get_text().empty()) resolved_names.push_back(spec.name);
    Tool tool = spec.library.empty() ? search_for_tool(spec, context, templates)
                                     : make_library_tool(spec, root);
    // An absent library is already in `root.missing_libraries`.
    const bool may_be_absent = spec.is_optional || !spec.library.empty();
    if (!tool.candidates.empty() || !may_be_absent) root.tools.push_back(std::move(tool));
  }
}

std::optional<Root> make_compiler_root(const ResolveContext& context,
                                       const FileCandidate& compiler) {
  static const ToolSpec k_nvcc{.name = "nvcc"};
  static const ToolSpec k_ptxas{.name = "ptxas"};
  const std::string name = get_file_name(compiler.path);
  if (name != k_nvcc.name && name != k_ptxas.name) return std::nullopt;

  const FileCandidate real_compiler = resolve_nvcc_wrapper(context, compiler);
  Root root(Root::Kind::compiler,
            ProcessModel(*context.files, *context.variables, nullptr, real_compiler.binary->cpu));
  root.id = name;
  root.version = real_compiler.binary->version;
  root.name = std::string(trim(name + " " + root.version.get_major_minor().get_text()));
  root.path = compiler.path;
  root.family = {compiler.path};
  Tool tool{.spec = name == k_nvcc.name ? &k_nvcc : &k_ptxas,
            .candidates = {real_compiler},
            .searched_paths = {compiler.path}};
  find_off_path_tools(tool, context);
  if (name == k_nvcc.name) tool.toolkit = inspect_toolkit(context, *real_compiler.binary);
  root.tools.push_back(std::move(tool));
  return root;
}

std::optional<FileCandidate> find_program(const ResolveContext& context, const std::string& name) {
  const std::vector<FileCandidate> candidates = find_tool_candidates(
      context, PathTemplates(context).expand_templates({"${PATH}/" + name}), true);
  return candidates.empty() ? std::nullopt : std::optional(candidates.front());
}

}  // namespace cuvet
