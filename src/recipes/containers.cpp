#include "recipes/commands.hpp"
#include "support/path.hpp"
#include "support/secrets.hpp"

namespace cuvet {
namespace {

// From cli/command/container/opts.go of docker/cli, cmd/podman of containers/podman, and
// action_flags.go of apptainer/apptainer and sylabs/singularity.
constexpr std::string_view k_apptainer_flags =
    "-c -C -e -f -h -i -n -p -u -w --allow-setuid --cleanenv --compat --compat32 --contain "
    "--containall --disable-cache --docker-login --fakeroot --help --ignore-fakeroot-command "
    "--ignore-subuid --ignore-userns --intel-hpu --ipc --keep-layers --keep-privs --net "
    "--no-compat "
    "--no-eval --no-home --no-https --no-init --no-nv --no-oci --no-pid --no-privs --no-rocm "
    "--no-setgroups --no-tmp-sandbox --no-umask --nohttps --nv --nvccli --oci --oom-kill-disable "
    "--passphrase --pid --rocm --sharens --sif-fuse --tmp-sandbox --underlay --unsquash --userns "
    "--uts --writable --writable-tmpfs";
constexpr std::string_view k_docker_flags =
    "-d -i -P -q -t --detach --disable-content-trust --env-host --help --http-proxy --init "
    "--interactive --no-healthcheck --no-hostname --no-hosts --oom-kill-disable --passwd "
    "--privileged --publish-all --quiet --read-only --read-only-tmpfs --replace --rm --rmi "
    "--rootfs "
    "--sig-proxy --tls-verify --tty --unsetenv-all --use-api-socket";

// Returns the source text of `command`, with `option` inserted before its last
// `trailing_word_count` words.
std::string insert_option(const ScriptCommand& command, size_t trailing_word_count,
                          const std::string& option) {
  Strings quoted_words;
  for (const ShellWord& word : command.words) {
    quoted_words.push_back(word.source_text.empty() && word.is_certain ? shell_quote(word.text)
                           : word.source_text.empty()                  ? '"' + word.text + '"'
                                                                       : word.source_text);
  }
  quoted_words.insert(quoted_words.end() - static_cast<ptrdiff_t>(
                                               std::min(trailing_word_count, quoted_words.size())),
                      option);
  return redact_command(join(quoted_words, " ") + command.redirections);
}

// Well-known images of databases and tools, which use no GPU.
bool is_service_image(const std::string& image) {
  return contains_token(
      "redis postgres mysql mariadb mongo memcached rabbitmq nginx minio aws-cli rclone busybox "
      "alpine",
      get_file_name(image.substr(0, image.rfind(':'))));
}

bool has_gpu_access(const ParsedArguments& arguments, const EnvironmentVariables& variables,
                    bool is_apptainer) {
  if (!is_apptainer) {
    return arguments.has_any_option("--gpus") ||
           join_words(arguments.get_values("--device --runtime")).contains("nvidia");
  }
  return arguments.has_any_option("--nv --nvccli") ||
         !(variables.get_value("APPTAINER_NV") + variables.get_value("SINGULARITY_NV")).empty();
}

}  // namespace

std::optional<std::vector<ShellWord>> read_container_command(RecipeBuilder& builder,
                                                             const SourceFile& source,
                                                             const ScriptCommand& command,
                                                             ShellWords argv) {
  const std::string program = get_file_name(argv[0].text);
  const bool is_apptainer = program == "apptainer" || program == "singularity";
  if (!is_apptainer && program != "docker" && program != "podman") return std::nullopt;
  const auto subcommand = std::ranges::find_if(argv, [](const ShellWord& word) {
    return contains(Strings{"run", "exec", "shell"}, word.text);
  });
  Recipe& recipe = builder.recipe;
  if (subcommand == argv.end() || (!is_apptainer && subcommand->text != "run")) {
    return std::vector<ShellWord>();
  }
  if (!recipe.job) {
    builder.report_unchecked(source.make_evidence(argv),
                             "that image was not read; pass it to cuvet too",
                             Relevance::without_framework);
    return std::vector<ShellWord>();
  }
  const ParsedArguments arguments(
      {subcommand + 1, argv.end()},
      {.flag_options = is_apptainer ? k_apptainer_flags : k_docker_flags,
       .stops_at_operand = true});
  if (arguments.operands.empty()) return std::vector<ShellWord>();

  const ShellWord& image = arguments.operands.front();
  if (!is_apptainer && image.is_certain && is_service_image(image.text)) {
    return std::vector<ShellWord>();
  }
  if (!recipe.package_requests.empty()) {
    builder.report_unchecked(
        source.make_evidence(argv),
        "the container does not have the packages that the job installs before it", true);
  }
  // An unexpanded variable in the image position may contain the GPU option.
  const bool may_contain_gpu_option =
      !image.is_certain &&
      std::ranges::count_if(arguments.operands,
                            [](const ShellWord& word) {
                              return !word.is_certain || word.text.ends_with(".sif");
                            }) > 1 &&
      !image.text.ends_with(".sif");
  if (has_gpu_access(arguments, recipe.variables, is_apptainer)) {
    recipe.job->has_container_with_gpu = true;
  } else if (!may_contain_gpu_option) {
    const std::string option = is_apptainer          ? "--nv"
                               : program == "docker" ? "--gpus all"
                                                     : "--device nvidia.com/gpu=all";
    recipe.job->containers_without_gpu.push_back(
        {insert_option(command, argv.end() - subcommand - 1, option), source.make_evidence(argv),
         command.words.front().text == "sudo"});
  }
  const Evidence origin = source.make_evidence(image);
  if (image.is_certain && (!is_apptainer || image.text.starts_with("docker://"))) {
    if (recipe.image && recipe.image->name != image.text) {
      builder.report_unchecked(recipe.image->origin, "only the job's last image was evaluated",
                               true);
    }
    recipe.image = {image.text, origin};
  } else {
    builder.report_unchecked(origin, "that image was not read; pass it to cuvet too", true);
  }
  return std::vector(arguments.operands.begin() + 1, arguments.operands.end());
}

}  // namespace cuvet
