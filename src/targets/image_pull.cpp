#include "targets/image_pull.hpp"

#include <unistd.h>

#include "support/format.hpp"
#include "support/subprocess.hpp"
#include "targets/target.hpp"

namespace cuvet {
namespace {

// Returns whether the command exited with status 0. It inherits standard error.
bool run_pull_command(Strings arguments, const EnvironmentVariables& variables,
                      int output_descriptor) {
  Strings environment;
  for (const auto& [name, value] : variables.values) {
    environment.push_back(format_string("{}={}", name, value));
  }
  Subprocess process(std::move(arguments), std::move(environment), output_descriptor);
  process.wait_for_exit();
  return process.has_succeeded();
}

}  // namespace

bool is_image_reference(std::string_view argument) {
  return argument.contains(':') &&
         contains(
             split_tokens("docker docker-daemon containers-storage docker-archive oci oci-archive"),
             argument.substr(0, argument.find(':')));
}

FileSlice pull_image(const FileTree& host, const EnvironmentVariables& shell_variables,
                     const std::string& reference) {
  const bool is_remote = reference.starts_with("docker://");
  const bool is_in_containers_storage = reference.starts_with("containers-storage:");
  const std::string name = reference.substr(reference.find(':') + (is_remote ? 3 : 1));
  const std::string skopeo = find_on_path(host, "skopeo", shell_variables);
  std::string engine =
      find_on_path(host, is_in_containers_storage ? "podman" : "docker", shell_variables);
  if (engine.empty() && is_remote) engine = find_on_path(host, "podman", shell_variables);
  const bool is_engine_supported =
      (is_remote || is_in_containers_storage || reference.starts_with("docker-daemon:")) &&
      !name.starts_with('-');
  if (skopeo.empty() && (engine.empty() || !is_engine_supported)) {
    throw UsageError(
        format_string("'{}' needs skopeo{} on PATH; or save the image to a file, and pass its path",
                      reference, is_engine_supported ? ", podman or docker" : ""));
  }
  FileSlice archive = FileSlice::create_temporary(0);
  const bool has_tag = name.contains(':') || !reference.starts_with("docker-daemon:");
  // skopeo removes its destination when it fails, and as root it could remove /dev/stdout.
  const bool is_saved =
      skopeo.empty()
          ? (!is_remote ||
             run_pull_command({engine, "pull", name}, shell_variables, STDERR_FILENO)) &&
                run_pull_command({engine, "save", name}, shell_variables, archive.get_descriptor())
          : run_pull_command({skopeo, "copy", "--quiet", reference + (has_tag ? "" : ":latest"),
                              "docker-archive:/proc/self/fd/1"},
                             shell_variables, archive.get_descriptor());
  archive.refresh_size();
  if (!is_saved || archive.size() == 0) {
    throw UsageError(
        format_string("{} could not fetch '{}'", skopeo.empty() ? engine : skopeo, reference));
  }
  return archive;
}

}  // namespace cuvet
