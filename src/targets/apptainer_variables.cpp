// Follows action_script.sh, runtime_vars.sh and env/create.go of github.com/apptainer/apptainer.

#include "targets/apptainer_variables.hpp"

#include "shell/expansion.hpp"
#include "targets/activation_script.hpp"

namespace cuvet {
namespace {

constexpr std::string_view k_apptainer_default_path =
    "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
constexpr const char* k_script_directory = "/.singularity.d/env/";
// The overrides are exported directly after this script.
constexpr std::string_view k_base_script = "99-base.sh";

void append_directories(EnvironmentVariables& variables, const std::string& name,
                        std::string_view directory_list) {
  std::string& value = variables.values[name];
  value.append(value.empty() ? "" : ":").append(directory_list);
}

void append_default_path(EnvironmentVariables& variables) {
  for (const std::string_view directory : split_tokens(k_apptainer_default_path, ":")) {
    const std::string path = variables.get_value("PATH");
    if (!contains(split_tokens(path, ":"), directory)) {
      append_directories(variables, "PATH", directory);
    }
  }
}

void source_script(const FileTree& image, const std::string& script_name,
                   EnvironmentVariables& variables) {
  // Skip Apptainer's built-in scripts: this file models their effects.
  if (!script_name.ends_with(".sh") ||
      contains_token("94-appsbase.sh 95-apps.sh 99-base.sh 99-runtimevars.sh", script_name)) {
    return;
  }
  const std::string path = k_script_directory + script_name;
  std::vector<VariableAssignment> assignments;
  try {
    assignments = read_assignments(image.read_text_or_empty(path), path);
  } catch (const ReadError&) {
    // The script may set either search path before its syntax error.
    for (const char* name : {"PATH", "LD_LIBRARY_PATH"}) variables.uncertain[name] = path;
  }
  for (const VariableAssignment& assignment : assignments) {
    ExpandedWord value = expand_word(assignment.value, variables, UnsetPolicy::treat_as_empty);
    if (!value.is_certain) variables.uncertain[assignment.name] = assignment.script;
    if (value.is_certain) variables.values[assignment.name] = std::move(value.text);
  }
  if (script_name.starts_with("10-docker")) append_default_path(variables);
}

void apply_overrides(const EnvironmentVariables& host_variables, EnvironmentVariables& variables) {
  for (const std::string_view prefix : {"SINGULARITYENV_", "APPTAINERENV_"}) {
    for (const auto& [name, value] : host_variables.values) {
      if (!name.starts_with(prefix)) continue;
      const ExpandedWord expanded =
          expand_word('"' + value + '"', variables, UnsetPolicy::treat_as_empty);
      variables.values[name.substr(prefix.size())] = expanded.is_certain ? expanded.text : value;
      variables.uncertain.erase(name.substr(prefix.size()));
    }
  }
}

// `name` is PATH or LD_LIBRARY_PATH.
void apply_prepend_and_append(const std::string& name, EnvironmentVariables& variables) {
  const std::string prepended = variables.get_value("PREPEND_" + name);
  const std::string appended = variables.get_value("APPEND_" + name);
  if (!prepended.empty()) variables.prepend_directories(name, prepended);
  if (!appended.empty()) append_directories(variables, name, appended);
}

}  // namespace

EnvironmentVariables compute_apptainer_variables(const FileTree& image,
                                                 const EnvironmentVariables& host_variables,
                                                 bool forwards_host_variables) {
  // The scripts see no host variable, so `${NAME:-value}` gives the image's value.
  EnvironmentVariables variables{.values = {{"HOME", host_variables.get_value("HOME")},
                                            {"PATH", std::string(k_apptainer_default_path)}}};
  const Strings scripts = image.list_names_or_empty(k_script_directory);
  for (const std::string& script : scripts) {
    if (script < k_base_script) source_script(image, script, variables);
  }
  apply_overrides(host_variables, variables);
  for (const std::string& script : scripts) {
    if (script > k_base_script) source_script(image, script, variables);
  }
  if (!host_variables.values.contains("APPTAINERENV_PATH") &&
      !host_variables.values.contains("SINGULARITYENV_PATH")) {
    apply_prepend_and_append("PATH", variables);
  }
  apply_prepend_and_append("LD_LIBRARY_PATH", variables);
  for (const auto& [name, value] : host_variables.values) {
    // The host's active Python environment is not on the container's PATH.
    if (forwards_host_variables && !variables.uncertain.contains(name) &&
        !contains_token("LD_LIBRARY_PATH VIRTUAL_ENV CONDA_PREFIX", name)) {
      variables.values.emplace(name, value);
    }
  }
  return variables;
}

}  // namespace cuvet
