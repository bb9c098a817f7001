#pragma once

#include "diagnostics/fix.hpp"
#include "facts/environment_variables.hpp"

// Fixes that change one environment variable.
namespace cuvet {

Fix make_set_variable_fix(std::string summary, const std::string& name, const std::string& value);
Fix make_unset_variable_fix(std::string summary, const std::string& name);
Fix make_prepend_directories_fix(std::string summary, const std::string& name,
                                 const Strings& directories);
// Removes every entry that resolves to `directory` from the path list `name`, such as
// LD_LIBRARY_PATH.
Fix make_remove_directory_fix(std::string summary, const std::string& name,
                              const std::string& directory, const EnvironmentVariables& variables);

// Sets --xla_gpu_cuda_data_dir to `toolkit_directory`, and preserves the other flags in XLA_FLAGS.
Fix make_xla_data_directory_fix(std::string summary, const std::string& toolkit_directory,
                                const EnvironmentVariables& variables);

}  // namespace cuvet
