#include "fixes/variables.hpp"

#include "loader/search.hpp"

namespace cuvet {

Fix make_set_variable_fix(std::string summary, const std::string& name, const std::string& value) {
  return {.summary = std::move(summary), .actions = {SetVariable{name, value}}};
}

Fix make_unset_variable_fix(std::string summary, const std::string& name) {
  return {.summary = std::move(summary), .actions = {UnsetVariable{name}}};
}

Fix make_prepend_directories_fix(std::string summary, const std::string& name,
                                 const Strings& directories) {
  return {.summary = std::move(summary), .actions = {PrependPath{name, directories}}};
}

Fix make_remove_directory_fix(std::string summary, const std::string& name,
                              const std::string& directory, const EnvironmentVariables& variables) {
  const PathContext context{.working_directory = variables.working_directory};
  const std::string path_list = variables.get_value(name);
  Strings remaining_entries;
  for (const std::string_view item : split_tokens(path_list, ":")) {
    if (context.expand_path(item) != directory) remaining_entries.emplace_back(item);
  }
  return remaining_entries.empty()
             ? make_unset_variable_fix(std::move(summary), name)
             : make_set_variable_fix(std::move(summary), name, join(remaining_entries, ":"));
}

Fix make_xla_data_directory_fix(std::string summary, const std::string& toolkit_directory,
                                const EnvironmentVariables& variables) {
  constexpr std::string_view k_flag = "--xla_gpu_cuda_data_dir=";
  const std::string current_flags = variables.get_value("XLA_FLAGS");
  Strings flags{std::string(k_flag) + toolkit_directory};
  for (const std::string_view flag : split_tokens(current_flags)) {
    if (!flag.starts_with(k_flag)) flags.emplace_back(flag);
  }
  return make_set_variable_fix(std::move(summary), "XLA_FLAGS", join(flags, " "));
}

}  // namespace cuvet
