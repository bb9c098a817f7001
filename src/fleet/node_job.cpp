#include "fleet/node_job.hpp"

#include <sys/stat.h>
#include <sys/utsname.h>

#include <filesystem>

#include "fleet/slurm.hpp"
#include "snapshot/snapshot.hpp"
#include "support/format.hpp"

namespace cuvet {
namespace {

constexpr std::string_view k_job_started_marker = "cuvet-is-on ";
constexpr std::string_view k_executable_request_marker = "cuvet-wants-itself\n";

// Arguments: $1 is the expected CPU, $2 the path of cuvet, and $3 its SIZE.MTIME. The copy is
// unlinked before it is written, so no file remains however the job ends. `-x` is false on a noexec
// mount.
constexpr const char* k_node_job_script = R"sh(
tool() { PATH=$PATH:/usr/bin:/bin LD_LIBRARY_PATH= LD_PRELOAD= "$@"; }
cpu=$(tool uname -m)
echo "cuvet-is-on $cpu"
[ "$cpu" = "$1" ] || exit 0
program=$2
if [ ! -x "$2" ] || [ "$(tool stat -c %s.%Y "$2")" != "$3" ]; then
  for directory in "${TMPDIR:-/tmp}" /tmp /dev/shm /var/tmp "$HOME" ""; do
    [ -n "$directory" ] || { echo "the node has no writable directory that allows execution" >&2; exit 1; }
    file=$(tool mktemp "$directory/cuvet.XXXXXX" 2>/dev/null) || continue
    tool chmod 700 "$file" && [ -x "$file" ] && break
    tool rm -f "$file"
  done
  exec 3>"$file" 4<"$file"
  tool rm -f "$file"
  echo cuvet-wants-itself
  tool head -c "${3%.*}" >&3 || exit
  exec 3>&-
  program=/proc/self/fd/4
fi
exec "$program" snapshot --machine-only
)sh";

std::string get_host_cpu() {
  utsname system_info{};
  uname(&system_info);
  return system_info.machine;
}

}  // namespace

Strings make_srun_arguments(const NodeJobOptions& options, const SlurmNode& node) {
  const auto has_user_option = [&](const Strings& patterns) {
    return std::ranges::any_of(options.slurm_options, [&](const std::string& option) {
      return matches_any_glob(patterns, option);
    });
  };
  Strings arguments{"srun",
                    "--nodelist=" + node.name,
                    "--partition=" + node.partitions.front(),
                    "--nodes=1",
                    "--ntasks=1",
                    "--time=2",
                    "--job-name=" + options.job_name,
                    "--chdir=/",
                    "--export=ALL"};
  if (!has_user_option({"--gres*", "--gpus*", "-G*"})) {
    arguments.push_back(
        format_string("--gres=gpu:{}", options.requests_all_gpus ? node.gpu_count : 1));
  }
  // Without a site default, a job would wait for all of the node's memory. Some sites do not track
  // memory.
  constexpr int k_job_memory_megabytes = 1000;
  if (node.memory_megabytes >= 2 * int64_t{k_job_memory_megabytes} &&
      !has_user_option({"--mem", "--mem=*", "--mem-per-*"})) {
    arguments.push_back(format_string("--mem={}", k_job_memory_megabytes));
  }
  arguments.append_range(options.slurm_options);
  return arguments;
}

Strings make_node_command() {
  struct stat status{};
  stat("/proc/self/exe", &status);
  return {"/bin/sh",
          "-c",
          k_node_job_script,
          "cuvet",
          get_host_cpu(),
          std::filesystem::read_symlink("/proc/self/exe").string(),
          format_string("{}.{}", status.st_size, status.st_mtime)};
}

bool has_job_started(std::string_view output) {
  return output.contains(k_job_started_marker);
}

bool has_requested_executable(std::string_view output) {
  return output.contains(k_executable_request_marker);
}

std::string extract_snapshot_json(std::string_view output, std::string_view error_output,
                                  const std::string& node_name) {
  const auto make_no_snapshot_error = [&] {
    return ReadError(trim(error_output).empty()
                         ? "the job's output contains no snapshot"
                         : "the job produced no snapshot: " + summarize_slurm_errors(error_output));
  };
  if (!has_job_started(output)) throw make_no_snapshot_error();
  // A site's prolog and epilog may print before and after.
  output.remove_prefix(output.find(k_job_started_marker));
  if (const std::string_view cpu = get_line_value(output, k_job_started_marker);
      cpu != get_host_cpu()) {
    throw ReadError(format_string(
        "its CPU architecture is {}; take its snapshot with a cuvet built for that architecture",
        cpu));
  }
  const size_t start = output.find("\n{\n");
  if (start == std::string_view::npos) {
    throw make_no_snapshot_error();
  }
  output.remove_prefix(start);
  const size_t end = output.find("\n}\n");
  try {
    Snapshot snapshot = parse_snapshot(
        std::string(output.substr(0, end == std::string_view::npos ? end : end + 2)));
    snapshot.node.is_from_fleet_job = true;
    snapshot.node.execution_context.node_name = node_name;
    // Before 21.08, Slurm does not always set the variables that indicate a GPU allocation.
    snapshot.node.execution_context.job_has_gpu = true;
    return to_json(snapshot);
  } catch (const ReadError& error) {
    throw ReadError(format_string("the job's snapshot is invalid: {}", error.what()));
  }
}

}  // namespace cuvet
