#include "api/check_targets.hpp"

#include "api/machines.hpp"
#include "check/report_builder.hpp"
#include "host/node.hpp"
#include "knowledge/gpus.hpp"
#include "knowledge/rule_docs.hpp"
#include "live/host_inspector.hpp"
#include "live/live_tests.hpp"
#include "recipes/recipe.hpp"
#include "resolve/environment_roots.hpp"
#include "support/format.hpp"
#include "targets/image.hpp"
#include "targets/image_pull.hpp"
#include "targets/target.hpp"

namespace cuvet {
namespace {

void require_packages(const Report& report, const CheckRequest& request) {
  for (const std::string& name : request.options.packages) {
    bool is_found = false;
    Strings installed_names;
    for (const Software& software : report.get_software()) {
      is_found = is_found || std::ranges::any_of(software.roots, [&](const Root& root) {
                   return matches_package_name(root, name);
                 });
      if (!software.target->environment) continue;
      for (const Package& package : software.target->environment->packages) {
        installed_names.push_back(package.name);
      }
    }
    if (is_found || contains(installed_names, name)) continue;
    const Strings similar_names = find_similar_names(name, installed_names);
    throw UsageError(format_string(
        "the target has no package '{}'{}", name,
        similar_names.empty() ? ""
                              : "; did you mean " + format_list(similar_names, 3, "or") + "?"));
  }
}

std::optional<Snapshot> find_snapshot_target(const HostAccess& host, const Strings& targets) {
  for (const std::string& argument : targets) {
    if (!is_snapshot_argument(host, argument)) continue;
    if (targets.size() > 1) {
      throw UsageError(
          format_string("'{}' is a snapshot: check it alone, or give it with --machine", argument));
    }
    return open_snapshot(host, argument);
  }
  return std::nullopt;
}

void load_saved_software(SavedSoftware saved, CheckRequest& request) {
  request.add_target(std::move(saved.target));
  request.variables = std::move(saved.variables);
  request.options.is_default_target = saved.is_default_target;
  request.host_files = std::make_shared<FileIndex>(std::move(saved.inventory));
}

void read_software(const HostAccess& host, const CheckOptions& options, CheckRequest& request) {
  std::vector<Target> targets;
  if (options.processes != nullptr) targets = options.processes->read_targets(request.catalogue);
  ArtifactLoader artifacts(
      {host.tree.get(), &host.variables, !options.cleans_environment, !options.hides_home},
      request.catalogue, host.on_unpack_progress);
  for (const std::string& argument : options.targets) {
    if (artifacts.add_argument(argument)) continue;
    Target& target =
        targets.emplace_back(read_target(*host.tree, argument, host.variables, request.catalogue));
    if (target.recipe && !target.recipe->python) target.recipe->python = options.python;
  }
  std::ranges::move(std::move(artifacts).take_targets(), std::back_inserter(targets));
  if (targets.empty()) {
    request.options.is_default_target = !options.is_machine_only && options.processes == nullptr;
    targets.push_back(request.options.is_default_target
                          ? read_active_environment(*host.tree, host.variables, request.catalogue)
                          : Target());
  }
  request.host_files = make_file_index(host.tree, targets);
  for (Target& target : targets) {
    if (options.runs_live_tests && (target.artifact || target.recipe)) {
      throw UsageError(
          "--live needs software that is installed; for an image, run cuvet inside it");
    }
    request.add_target(std::move(target));
  }
}

// A batch script is checked on the login node, so use the GPU that the script requests.
void add_job_gpu(const HostAccess& host, const CheckOptions& options, CheckRequest& request) {
  if (options.targets.size() != 1 || options.runs_live_tests ||
      is_image_reference(options.targets.front())) {
    return;
  }
  const std::string name = read_job_gpu_type(
      *host.tree, resolve_argument_path(*host.tree, options.targets.front(), host.variables));
  if (const auto gpu = name.empty() ? std::nullopt : find_gpu(name).gpu) {
    request.machines.push_back({.name = name, .gpus = {*gpu}});
  }
}

void reject_conflicting_options(const CheckOptions& options, bool has_snapshot) {
  if (options.runs_live_tests && has_snapshot) {
    throw UsageError("--live needs the machine itself, not a snapshot");
  }
  if (options.is_machine_only && !has_snapshot && !options.targets.empty()) {
    throw UsageError("--machine-only evaluates no software; omit the target");
  }
}

// With --driver, the probe results of the installed driver no longer apply.
void apply_driver_override(CheckRequest& request) {
  if (!request.survey_driver) return;
  for (Machine& machine : request.machines) {
    machine.driver = request.survey_driver;
    machine.node = nullptr;
    machine.variables_override.reset();
  }
}

void apply_options(const CheckOptions& options, CheckRequest& request) {
  for (const std::string& rule_id : options.ignored_rules) {
    request.ignored_rules.push_back(parse_rule_id(to_lowercase(rule_id)));
  }
  for (const std::string& name : options.packages) {
    request.options.packages.push_back(normalize_package_name(name));
  }
  request.constraints = options.constraints;
  request.waivers = options.waivers;
  request.config_file = options.config_file;
}

void add_named_machines(const HostAccess& host, const CheckOptions& options,
                        const NamedMachines& named, CheckRequest& request) {
  request.machines = named.machines;
  request.is_survey = named.is_survey;
  request.survey_driver = named.driver;
  if (!request.is_survey && request.machines.empty()) add_job_gpu(host, options, request);
}

Redactor make_redactor(const HostAccess& host, const CheckRequest& request) {
  Redactor redactor;
  // An administrator needs the names of a fleet's nodes, and that may include this one.
  if (!request.is_fleet()) redactor.add_host(read_host_name(*host.tree));
  for (const Machine& machine : request.machines) {
    if (machine.node && machine.node_names.empty()) redactor.add_node(*machine.node);
    if (machine.node) redactor.add_user(machine.node->variables);
  }
  redactor.add_user(host.variables);
  redactor.add_user(request.variables);
  return redactor;
}

// Adds the machine of `node`, which is this host or the snapshot that was given as the target.
void add_own_machine(Node own_node, bool is_snapshot, const CheckOptions& options,
                     const Evaluator& evaluator, CheckRequest& request) {
  const auto node = std::make_shared<Node>(std::move(own_node));
  Machine& machine = request.machines.emplace_back(make_machine(node));
  if (is_snapshot && request.targets.front()->is_machine_only()) {
    machine.variables_override = node->variables;
  }
  if (options.runs_live_tests) {
    node->live_test_results =
        run_live_tests(machine, evaluator.get_software(), options.host.timeout);
  }
}

}  // namespace

CheckRun check_targets(const HostAccess& host, const std::shared_ptr<const Catalogue>& catalogue,
                       const CheckOptions& options) {
  const ProcessTree* processes = options.processes;
  const bool has_process = processes != nullptr && !processes->get_processes().empty();
  CheckRequest request{.catalogue = CatalogueView(catalogue),
                       .variables = has_process ? processes->get_variables() : host.variables,
                       .options = {.reads_shadowed_files = options.reads_shadowed_files}};
  apply_options(options, request);
  const NamedMachines named = read_named_machines(host, options.machine);
  add_named_machines(host, options, named, request);
  const bool has_named_machine = request.is_survey || !request.machines.empty();
  std::optional<Snapshot> snapshot = find_snapshot_target(host, options.targets);
  reject_conflicting_options(options, snapshot.has_value());
  request.catalogue = CatalogueView(catalogue, snapshot ? snapshot->node.cpu : named.cpu);

  // The probes call the driver while the software is read.
  std::optional<HostInspector> inspector;
  if (!has_named_machine && !snapshot && !options.node) {
    inspector.emplace(*host.tree, request.variables, options.host.timeout);
    if (options.host.calls_driver) inspector->start_probes();
  }

  if (snapshot && snapshot->software && !options.is_machine_only) {
    load_saved_software(std::move(*snapshot->software), request);
  } else if (snapshot || (options.is_machine_only && has_named_machine)) {
    load_saved_software({}, request);
  } else {
    read_software(host, options, request);
  }
  auto evaluator = resolve_targets(request);
  // On a login node with no active environment, check only the nodes.
  if (request.is_fleet() && options.targets.empty() && evaluator->get_software()[0].roots.empty()) {
    request.targets = {std::make_shared<const Target>()};
    evaluator = resolve_targets(request);
  }

  if (inspector) {
    const auto target_pids = has_process ? processes->get_pids() : std::vector<int>();
    add_own_machine(std::move(*inspector).finish_inspection(target_pids), false, options,
                    *evaluator, request);
  } else if (!has_named_machine) {
    add_own_machine(snapshot ? snapshot->node : *options.node, snapshot.has_value(), options,
                    *evaluator, request);
  }
  Redactor redactor = make_redactor(host, request);
  if (snapshot) redactor.add_node(snapshot->node);
  apply_driver_override(request);

  Report report = run_check_request(request, std::move(evaluator));
  report.redactor = std::move(redactor);
  require_packages(report, request);
  return {std::move(request), std::move(report)};
}

}  // namespace cuvet
