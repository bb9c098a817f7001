#include "fuzz/targets.hpp"

#include <array>

#include "analysis/visibility.hpp"
#include "api/machines.hpp"
#include "binary/summary.hpp"
#include "cli/config.hpp"
#include "cli/constraints.hpp"
#include "explain/explanation.hpp"
#include "files/host_tree.hpp"
#include "fleet/slurm.hpp"
#include "fuzz/bundle.hpp"
#include "fuzz/evaluation.hpp"
#include "host/kernel_driver.hpp"
#include "host/node.hpp"
#include "knowledge/images.hpp"
#include "live/probe_results.hpp"
#include "logs/log_file.hpp"
#include "recipes/recipe.hpp"
#include "report/explanation_text.hpp"
#include "report/inspection_text.hpp"
#include "report/json.hpp"
#include "shell/expansion.hpp"
#include "snapshot/snapshot.hpp"
#include "support/errors.hpp"
#include "support/format.hpp"
#include "support/hostlist.hpp"
#include "support/secrets.hpp"
#include "targets/artifacts.hpp"
#include "targets/lazy_file_index.hpp"
#include "targets/loader_setup.hpp"
#include "targets/process_tree.hpp"
#include "targets/target.hpp"

namespace cuvet::fuzz {
namespace {

// Catches input errors, so that input rejected by one parser still reaches the next.
template <typename Function>
void ignore_input_errors(const Function& function) {
  try {
    function();
  } catch (const ReadError&) {
    return;
  } catch (const UsageError&) {
    return;
  }
}

// For the readers that need a real file.
FileSlice make_temporary_file(std::string_view bytes) {
  FileSlice file = FileSlice::create_temporary(0);
  file.append(bytes);
  return file;
}

std::string get_descriptor_path(const FileSlice& file) {
  return format_string("/proc/self/fd/{}", file.get_descriptor());
}

void evaluate_targets(const FileBundle& bundle, std::vector<Target> targets,
                      const FuzzInput& input) {
  if (!input.should_evaluate) return;
  const auto files = std::make_shared<LazyFileIndex>(bundle);
  for (const Target& target : targets) files->register_wheel_versions(target);
  evaluate_and_render(std::move(targets), {.catalogue = get_builtin_catalogue(),
                                           .host_files = files,
                                           .variables = bundle.shell_variables,
                                           .machines = {select_machine(input.bytes)}});
}

void fuzz_binaries(const FuzzInput& input) {
  // Some fields are read only from files with specific names.
  const std::array names{"/libcudnn_graph.so.9", "/libcuda.so.1"};
  for (const char* name : names) (void)read_binary_headers(FileBundle(name, input.bytes), name);
  const FileBundle bundle("/ptxas", input.bytes);
  Binary binary = read_binary_headers(bundle, bundle.first_path);
  Binary compiler = binary;
  read_compiler_version(bundle, compiler);
  read_binary_contents(bundle, binary, BinaryScanScope::whole_file);
  KernelCodeSizes kernels;
  if (binary.contents) ignore_input_errors([&] { kernels = read_kernels(bundle, binary); });
  if (!input.should_evaluate) return;
  Inspection inspection{.files = {make_inspected_file("file", binary)}};
  inspection.files[0].kernels =
      make_kernel_rows(std::move(kernels), select_machine(input.bytes).gpus);
  TerminalWriter writer({});
  write_inspection(writer, inspection);
  require_printable(writer);
  require_ascii(to_json(inspection));
  const FileBundle program("/app", input.bytes);
  evaluate_targets(program, {{.path = "/app", .files = {"/app"}}}, input);
}

// The input is a raw archive, or a bundle that is packed as a tar archive.
void fuzz_archives(const FuzzInput& input) {
  const FileSlice file = make_temporary_file(input.bytes.starts_with(FileBundle::k_entry_marker)
                                                 ? make_tar(FileBundle(input.bytes))
                                                 : input.bytes);
  const HostTree host;
  const FileBundle empty_bundle("");
  ArtifactLoader loader({&host, &empty_bundle.shell_variables}, get_builtin_catalogue(),
                        [](uint64_t /*done*/, uint64_t /*total*/) {});
  if (loader.add_argument(get_descriptor_path(file))) {
    evaluate_targets(empty_bundle, std::move(loader).take_targets(), input);
  }
}

void fuzz_logs(const FuzzInput& input) {
  const FileSlice file = make_temporary_file(input.bytes);
  LogFacts facts;
  ignore_input_errors([&] { read_log(file.get_descriptor(), "", facts); });
  if (!input.should_evaluate) return;
  const Report explanation = explain_log(facts, {.catalogue = get_builtin_catalogue()});
  TerminalWriter writer({.width = 60});
  write_explanation(writer, explanation, true);
  require_printable(writer);
  require_ascii(format_explanation_json(explanation));
}

// Parses the first file of the bundle, which may reference the others.
void fuzz_recipes(const FuzzInput& input) {
  const FileBundle bundle(input.bytes);
  (void)read_job_gpu_type(bundle, bundle.first_path);
  ignore_input_errors([&] {
    CheckOptions options{.targets = {bundle.first_path}};
    OutputOptions output;
    apply_config({std::make_shared<FileBundle>(input.bytes), bundle.shell_variables}, options,
                 output);
  });
  evaluate_targets(
      bundle,
      {read_target(bundle, bundle.first_path, bundle.shell_variables, get_builtin_catalogue())},
      input);
}

void fuzz_environments(const FuzzInput& input) {
  const FileBundle bundle(input.bytes);
  (void)read_loader_setup(bundle);
  evaluate_targets(
      bundle, {read_active_environment(bundle, bundle.shell_variables, get_builtin_catalogue())},
      input);
}

// The kernel log and probe output, which are not files on a real node, are read from /said.
void fuzz_nodes(const FuzzInput& input) {
  constexpr Seconds k_timeout{5};
  const FileBundle bundle(input.bytes);
  const auto read_probe_output = [&](const std::string& path) {
    return parse_probe_output({.output = bundle.read_text_or_empty(path)}, k_timeout);
  };
  const auto node = std::make_shared<Node>(read_node(bundle, bundle.shell_variables, k_timeout));
  node->kernel_log = extract_driver_messages(bundle.read_text_or_empty("/said/kernel"));
  apply_nvml_output(read_probe_output("/said/nvml"), {}, *node);
  apply_cuda_output(read_probe_output("/said/cuda"), *node);
  ProcessTree processes(bundle, 1);
  processes.refresh();
  std::vector<Target> process_targets = processes.read_targets(get_builtin_catalogue());
  if (!input.should_evaluate) return;
  if (process_targets.empty()) process_targets.emplace_back();
  const auto files = std::make_shared<LazyFileIndex>(bundle);
  evaluate_and_render(std::move(process_targets), {.catalogue = get_builtin_catalogue(),
                                                   .host_files = files,
                                                   .variables = bundle.shell_variables,
                                                   .machines = {make_machine(node)}});
}

void fuzz_snapshots(const FuzzInput& input) {
  const FileBundle bundle("/saved.json", input.bytes);
  Snapshot snapshot = read_snapshot(bundle, bundle.first_path);
  if (!input.should_evaluate) return;
  require_ascii(to_json(snapshot));
  SavedSoftware software = std::move(snapshot.software).value_or(SavedSoftware());
  const auto files = std::make_shared<FileIndex>(std::move(software.inventory));
  evaluate_and_render(
      {std::move(software.target)},
      {.catalogue = get_builtin_catalogue(),
       .host_files = files,
       .variables = std::move(software.variables),
       .options = {.is_default_target = software.is_default_target},
       .machines = {make_machine(std::make_shared<Node>(std::move(snapshot.node)))}});
}

Node make_two_gpu_node() {
  return {.gpus = {{.pci_address = "0000:0a:00.0",
                    .arch = {80},
                    .uuid = "GPU-a0a0",
                    .is_listed_by_driver = true},
                   {.pci_address = "0000:0b:00.0",
                    .arch = {90},
                    .uuid = "GPU-a1a1",
                    .is_listed_by_driver = true,
                    .state = GpuState{.is_mig_enabled = true, .mig_instances = {"MIG-b0b0"}}}}};
}

void fuzz_grammars(const FuzzInput& input) {
  const std::string text(input.bytes);
  const Version version(text);
  require_invariant(Version(version.get_text()) == version,
                    "a version round-trips through its text");
  const VersionRange range(text);
  (void)range.contains(range.get_lower_bound().get_major_minor());
  if (const auto arch = Arch::parse(text)) {
    require_invariant(Arch::parse(arch->get_sm_name()) == arch,
                      "an architecture round-trips through its name");
  }
  (void)parse_requirement(text).get_exact_version();
  (void)evaluate_marker(text, {.python = {3, 11}});
  const EnvironmentVariables variables{
      .values = {{"A", "/a:/b"}, {"B", ""}, {k_visible_devices, text}}};
  for (const UnsetPolicy unset : {UnsetPolicy::treat_as_empty, UnsetPolicy::treat_as_unknown}) {
    (void)expand_word(text, variables, unset);
  }
  (void)compute_visibility(make_two_gpu_node(), variables);
  for (const SlurmNode& node : parse_sinfo(text)) (void)node.get_unavailable_reason();
  (void)summarize_slurm_errors(text);
  (void)read_missing_nodes(FileBundle("/unanswered.txt", text), "/");
  const auto hosts = split(text, ",");
  (void)format_hostlist({hosts.begin(), hosts.end()});
  (void)redact_secrets(text);
  (void)redact_command(text);
  require_invariant(escape_unprintable(escape_unprintable(text)) == escape_unprintable(text),
                    "escaping unprintable text is idempotent");
  ignore_input_errors([&] { (void)parse_driver(text); });
  ignore_input_errors([&] { (void)parse_package(text); });
  ignore_input_errors([&] { (void)parse_python(text); });
  // These are slow: they scan every row of a table.
  if (!input.should_evaluate) return;
  (void)get_builtin_catalogue().find_image(text);
  (void)find_system_package(text);
  ignore_input_errors([&] { (void)parse_gpu(text); });
}

// `scripts` and `requirements` differ in their seeds, and so in the parsers that they reach.
constexpr std::array<FuzzTarget, 9> k_fuzz_targets{{{"archives", fuzz_archives, 8},
                                                    {"binaries", fuzz_binaries, 16},
                                                    {"environments", fuzz_environments, 8},
                                                    {"grammars", fuzz_grammars, 128},
                                                    {"logs", fuzz_logs, 8},
                                                    {"nodes", fuzz_nodes, 2},
                                                    {"requirements", fuzz_recipes, 64},
                                                    {"scripts", fuzz_recipes, 64},
                                                    {"snapshots", fuzz_snapshots, 2}}};

}  // namespace

void FuzzTarget::run(const FuzzInput& input) const {
  ignore_input_errors([&] { fuzz_function(input); });
}

std::span<const FuzzTarget> get_fuzz_targets() {
  return k_fuzz_targets;
}

}  // namespace cuvet::fuzz
