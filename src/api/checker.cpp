#include "api/checker.hpp"

#include <chrono>

#include "api/check_targets.hpp"
#include "api/inspect_targets.hpp"
#include "api/machines.hpp"
#include "explain/explanation.hpp"
#include "knowledge/user_rows.hpp"
#include "live/host_inspector.hpp"
#include "recipes/recipe_builder.hpp"
#include "snapshot/prune.hpp"
#include "support/format.hpp"
#include "targets/target.hpp"

namespace cuvet {

namespace {

// Returns the result of `function`, or its exception as an error.
template <typename Function>
Result<std::invoke_result_t<Function>> catch_errors(const Function& function) {
  try {
    return function();
  } catch (const UsageError& error) {
    return std::unexpected(Error{Error::Kind::usage, error.what()});
  } catch (const std::exception& error) {
    return std::unexpected(Error{Error::Kind::failure, error.what()});
  }
}

UserRows read_catalogue_file(const HostAccess& host, const std::string& path) {
  try {
    return parse_user_rows(
        read_recipe_text(*host.tree, resolve_argument_path(*host.tree, path, host.variables)));
  } catch (const ReadError& error) {
    throw UsageError(format_string("cannot read the catalogue '{}': {}", path, error.what()));
  }
}

Snapshot make_snapshot(const CheckRun& run) {
  Snapshot snapshot{
      .capture_time = format_string(
          "{:%FT%TZ}", std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now())),
      .node = *run.request.machines.front().node};
  const Software& software = run.report.get_software().front();
  if (software.target->is_machine_only()) return snapshot;
  if (software.target->recipe || software.target->artifact) {
    throw UsageError(
        "a recipe, package or image needs no snapshot: send it, with `cuvet snapshot "
        "--machine-only`");
  }
  prune_saved_software(snapshot.software.emplace(
      SavedSoftware{*software.target, *software.variables, run.request.options.is_default_target,
                    software.files->get_inventory()}));
  return snapshot;
}

SuggestRequest make_suggest_request(const HostAccess& host,
                                    const std::shared_ptr<const Catalogue>& catalogue,
                                    const SuggestOptions& options) {
  NamedMachines named = read_named_machines(host, options.machine);
  SuggestRequest request{.catalogue = CatalogueView(catalogue, named.cpu),
                         .packages = options.packages,
                         .python = options.python,
                         .installer = options.installer};
  request.packages.append_range(options.constraints.packages);

  if (named.is_survey) {
    throw UsageError("no single build supports every GPU; name yours with --gpu");
  }
  const bool is_for_host = named.machines.empty();
  if (is_for_host) {
    const CheckRun run =
        check_targets(host, catalogue, {.is_machine_only = true, .machine = options.machine});
    named.machines = {run.report.machines.front().machine};
  }
  request.machine = combine_machines(named.machines);
  if (named.driver) request.machine.driver = named.driver;

  if (!request.python && request.installer && (is_for_host || options.constraints.keeps_python)) {
    const Target active = read_active_environment(*host.tree, host.variables, request.catalogue);
    if (active.environment) request.python = active.environment->python.get_major_minor();
  }
  return request;
}

bool is_package_file_name(const std::string& argument) {
  return argument.ends_with(".whl") || argument.ends_with(".conda") ||
         argument.ends_with(".tar.bz2");
}

}  // namespace

Result<Checker> Checker::create(HostAccess host, const Strings& catalogue_files) {
  return catch_errors([&] {
    std::vector<UserRows> user_files;
    user_files.reserve(catalogue_files.size());
    for (const std::string& path : catalogue_files) {
      user_files.push_back(read_catalogue_file(host, path));
    }
    return Checker(std::move(host), make_catalogue(user_files));
  });
}

Result<Node> Checker::inspect_host(const HostOptions& options) const {
  return catch_errors([&] {
    HostInspector inspector(*host_.tree, host_.variables, options.timeout);
    if (options.calls_driver) inspector.start_probes();
    return std::move(inspector).finish_inspection();
  });
}

Result<Report> Checker::check(const CheckOptions& options) const {
  return catch_errors([&] { return check_targets(host_, catalogue_, options).report; });
}

Result<Snapshot> Checker::take_snapshot(CheckOptions options) const {
  return catch_errors([&] {
    const MachineOptions& machine = options.machine;
    if (!machine.gpus.empty() || !machine.driver.empty() || !machine.snapshots.empty()) {
      throw UsageError("a snapshot records this host; name no other GPU, driver or machine");
    }
    // With the shadowed libraries, the snapshot can be evaluated under other search paths.
    options.reads_shadowed_files = true;
    return make_snapshot(check_targets(host_, catalogue_, options));
  });
}

Result<Report> Checker::explain(const LogFacts& log, const ExplainOptions& options) const {
  return catch_errors([&] {
    ExplainContext context{.catalogue = get_catalogue(),
                           .unchecked = options.unchecked,
                           .constraints = options.constraints,
                           .python = options.python};
    if (const Report* report = options.check_report) {
      if (!report->get_software().empty()) {
        context.catalogue = report->get_software().front().catalogue;
      }
      context.machine = report->machines.front().machine;
      context.observed_findings = report->findings;
    } else {
      const NamedMachines named = read_named_machines(host_, options.machine);
      context.catalogue = CatalogueView(catalogue_, named.cpu);
      context.machine = make_log_machine(named);
    }
    return explain_log(log, std::move(context));
  });
}

Result<Suggestion> Checker::suggest(const SuggestOptions& options) const {
  return catch_errors(
      [&] { return compute_suggestion(make_suggest_request(host_, catalogue_, options)); });
}

Result<Inspection> Checker::inspect(const InspectOptions& options) const {
  return catch_errors([&] { return inspect_targets(host_, get_catalogue(), options); });
}

Result<Comparison> Checker::compare(const CompareOptions& options) const {
  return catch_errors([&] {
    MachineOptions machine = options.machine;
    // Packages are compared for all GPUs, not for this host.
    if (machine.gpus.empty() && machine.snapshots.empty() && is_package_file_name(options.before) &&
        is_package_file_name(options.after)) {
      machine.gpus = {"all"};
    }
    const Report before =
        check_targets(host_, catalogue_, {.targets = {options.before}, .machine = machine}).report;
    const Report after =
        check_targets(host_, catalogue_, {.targets = {options.after}, .machine = machine}).report;
    return compare_reports(before, after);
  });
}

}  // namespace cuvet
