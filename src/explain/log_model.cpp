#include "explain/log_model.hpp"

#include "analysis/visibility.hpp"
#include "knowledge/catalogue.hpp"
#include "knowledge/cuda.hpp"
#include "knowledge/gpus.hpp"
#include "solver/providers.hpp"

namespace cuvet {
namespace {

Version get_logged_version(const LogFacts& log, LogFactId fact_id) {
  return Version(log.get_first_value(fact_id));
}

// 11.8 for "11.8", and for the "118" of cu118 and cudart64_118.dll.
Version parse_cuda_release(std::string_view text) {
  const Version version(text);
  if (version.size() == 1 && version.major() >= 75) {
    return {version.major() / 10, version.major() % 10};
  }
  return version >= get_cuda_table().releases.front().version && version.major() <= 20
             ? version.get_major_minor()
             : Version();
}

// Omits GPUs that `log` reports as working, unless it identifies no other GPU.
std::vector<Gpu> infer_gpus(const LogFacts& log) {
  std::vector<Gpu> mentioned_gpus;
  std::set<std::string> working_gpus;
  std::set<std::string> failing_gpus;
  for (const LogFactMatch& fact_match : log.get_matches(LogFactId::gpu)) {
    const auto gpu = find_gpu(fact_match.value).gpu;
    if (!gpu) continue;
    if (!std::ranges::contains(mentioned_gpus, gpu->name, &Gpu::name)) {
      mentioned_gpus.push_back(*gpu);
    }
    if (fact_match.is_reported_working) working_gpus.insert(gpu->name);
    if (fact_match.is_reported_failing) failing_gpus.insert(gpu->name);
  }
  std::vector<Gpu> gpus;
  std::ranges::copy_if(mentioned_gpus, std::back_inserter(gpus), [&](const Gpu& gpu) {
    return failing_gpus.contains(gpu.name) || !working_gpus.contains(gpu.name);
  });
  if (!gpus.empty()) return gpus;
  const auto arch = Arch::parse(replace_all(
      replace_all(log.get_first_value(LogFactId::capability), " minor: ", "."), ", ", "."));
  return arch && arch->number >= 20 ? std::vector<Gpu>{{arch->get_sm_name(), {arch->number}}}
                                    : mentioned_gpus;
}

// Takes the newest of several versions, because a bug report lists every driver tried. Falls back
// to nvidia-smi's "CUDA Version", which is the driver's maximum.
Version infer_driver_version(const LogFacts& log) {
  Version driver = get_logged_version(log, LogFactId::kernel_driver);
  if (driver) return driver;
  for (const LogFactMatch& fact_match : log.get_matches(LogFactId::driver)) {
    driver = std::max(driver, Version(fact_match.value));
  }
  // Only the branch number of a Windows driver is comparable with Linux versions.
  if (driver) {
    return log.has_fact(LogFactId::windows) || log.has_fact(LogFactId::wsl)
               ? driver.get_leading_fields(1)
               : driver;
  }
  const Version driver_max_cuda =
      parse_cuda_release(log.get_first_value(LogFactId::driver_max_cuda));
  return driver_max_cuda && !is_newer_than_table(driver_max_cuda)
             ? get_cuda_release(driver_max_cuda).ptx_driver.get_leading_fields(1)
             : Version();
}

ExecutionContext infer_execution_context(const LogFacts& log) {
  return {.container = log.has_fact(LogFactId::apptainer)    ? ContainerRuntime::apptainer
                       : log.has_fact(LogFactId::kubernetes) ? ContainerRuntime::kubernetes
                       : log.has_fact(LogFactId::podman)     ? ContainerRuntime::podman
                       : log.has_fact(LogFactId::enroot)     ? ContainerRuntime::other
                       : log.has_fact(LogFactId::docker)     ? ContainerRuntime::docker
                                                             : ContainerRuntime::none,
          .is_wsl = log.has_fact(LogFactId::wsl),
          .has_slurm = log.has_fact(LogFactId::batch_scheduler),
          .job_has_gpu =
              log.has_fact(LogFactId::batch_scheduler) && log.has_fact(LogFactId::gpu_requested)};
}

// Defaults to `k_max_gpu_count`, so that no device index is out of range.
size_t infer_gpu_count(const LogFacts& log) {
  constexpr size_t k_max_gpu_count = 16;
  if (const std::string allocated_gpus = log.get_first_value(LogFactId::allocated_gpus);
      !allocated_gpus.empty()) {
    return split(allocated_gpus, ",").size();
  }
  int64_t count = 0;
  for (const LogFactMatch& fact_match : log.get_matches(LogFactId::gpu_count)) {
    count = std::max({count, parse_integer(fact_match.value), int64_t{1}});
  }
  return count == 0 ? k_max_gpu_count : std::min<size_t>(count, k_max_gpu_count);
}

Node synthesize_node(const LogFacts& log, const std::vector<Gpu>& gpus, const Version& driver) {
  Node node{.execution_context = infer_execution_context(log),
            .driver = {.version = driver, .is_uvm_loaded = true},
            .control_device = {.access = DeviceAccess::accessible},
            .uvm_device = {.access = DeviceAccess::accessible}};
  if (log.has_fact(LogFactId::open_modules) != log.has_fact(LogFactId::proprietary_modules)) {
    node.driver.module_type = log.has_fact(LogFactId::open_modules)
                                  ? KernelDriver::ModuleType::open
                                  : KernelDriver::ModuleType::proprietary;
  }
  GpuState state{.compute_mode = log.has_fact(LogFactId::exclusive_mode)
                                     ? GpuState::ComputeMode::exclusive
                                     : GpuState::ComputeMode::shared,
                 .is_mig_enabled = log.has_fact(LogFactId::mig_empty)};
  const Gpu gpu = gpus.empty() ? Gpu{"GPU"} : gpus.front();
  node.gpus.assign(
      infer_gpu_count(log),
      {.name = gpu.name, .arch = gpu.arch, .is_listed_by_driver = true, .state = state});

  const Version library_version = get_logged_version(log, LogFactId::driver_library);
  const std::string path =
      log.has_fact(LogFactId::compat) ? "compat/libcuda.so.1" : std::string(k_libcuda);
  // TensorFlow writes 470.57.2 for 470.57.02, which compares equal.
  node.driver_files = {
      {.name = std::string(k_libcuda),
       .path = path,
       .real_path = path,
       .version = log.has_fact(LogFactId::kernel_driver) && !node.execution_context.is_wsl
                      ? library_version
                      : Version()}};
  return node;
}

// The framework that `log` shows running, else the first one mentioned, else null.
const Framework* infer_framework(const LogFacts& log) {
  for (const LogFactId fact_id : {LogFactId::running_framework, LogFactId::framework}) {
    for (const LogFactMatch& fact_match : log.get_matches(fact_id)) {
      const std::string name = normalize_package_name(fact_match.value);
      if (const Framework* framework =
              find_framework_by_package(std::string(resolve_package_alias(name)))) {
        return framework;
      }
    }
  }
  return nullptr;
}

// The framework whose CPU-only build `log` shows, or null.
const Framework* find_cpu_only_framework(const LogFacts& log) {
  for (const Framework& framework : get_framework_table().frameworks) {
    if (framework.cpu_log_fact && log.has_fact(*framework.cpu_log_fact)) return &framework;
  }
  return nullptr;
}

std::vector<CodeImage> infer_code_images(const LogFacts& log) {
  std::vector<CodeImage> images;
  const std::string target_list = log.get_first_value(LogFactId::targets);
  for (const std::string_view token : split_tokens(target_list, " ,'[].")) {
    if (const auto arch = Arch::parse(token)) {
      images.push_back({.kind = token.starts_with("compute") ? ImageKind::ptx : ImageKind::cubin,
                        .arch = *arch});
    }
  }
  return images;
}

EnvironmentVariables infer_variables(const LogFacts& log) {
  EnvironmentVariables variables;
  for (const LogFactMatch& fact_match : log.get_matches(LogFactId::variable_assignment)) {
    const std::string_view text = fact_match.value;
    const std::string name(text.substr(0, text.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ_")));
    const std::string_view value = trim(trim(text.substr(name.size()), "'\"] =:"), "'\"");
    const bool is_computed = value.contains('$') && !value.contains(':');
    if (!is_computed) variables.values[name] = value;
  }
  return variables;
}

// The published CUDA builds of `software.version`, restricted to `software.cuda` if that is known.
std::vector<const Release*> find_published_releases(const LoggedSoftware& software,
                                                    const CatalogueView& catalogue) {
  std::vector<const Release*> releases;
  const FrameworkFamily* family =
      software.framework == nullptr ? nullptr : find_family(software.framework->module);
  for (const std::string& package :
       family == nullptr || software.version.size() < 2 ? Strings() : family->pip_packages) {
    for (const Build& build : catalogue.get_builds(package, Ecosystem::pip)) {
      const Release& release = *build.release;
      const bool matches_version =
          build.version.get_leading_fields(software.version.size()) == software.version &&
          !build.is_third_party();
      if (matches_version && release.cuda && (!software.cuda || release.cuda == software.cuda)) {
        releases.push_back(&release);
      }
    }
  }
  return releases;
}

// The newest CUDA version among the published builds; empty if their CUDA majors differ.
Version find_documented_cuda(const LoggedSoftware& software, const CatalogueView& catalogue) {
  Version newest;
  for (const Release* release : find_published_releases(software, catalogue)) {
    // A build that uses the system's libraries may load any later minor version.
    const bool has_unpinned_minor = release->provided_components.empty() &&
                                    release->requirements.empty() &&
                                    get_latest_compatible_cuda(release->cuda) != release->cuda;
    if (has_unpinned_minor) return {};
    if (newest && newest.major() != release->cuda.major() &&
        std::max(newest, release->cuda).major() > 10) {
      return {};
    }
    newest = std::max(newest, release->cuda);
  }
  return newest;
}

void infer_software(const LogFacts& log, LogModel& model) {
  LoggedSoftware& software = model.software;
  software = {.framework = infer_framework(log),
              .images = infer_code_images(log),
              .cudnn = get_logged_version(log, LogFactId::cudnn),
              .python = get_logged_version(log, LogFactId::python).get_major_minor(),
              .gcc_major = get_logged_version(log, LogFactId::gcc).major(),
              .variables = infer_variables(log)};
  if (const Framework* framework = find_cpu_only_framework(log)) {
    software.framework = framework;
    software.is_cpu_only = true;
  }
  // The fact for a framework's version is named after its module.
  const std::optional<LogFactId> version_fact_id =
      software.framework == nullptr ? std::nullopt : find_log_fact_id(software.framework->module);
  if (version_fact_id) software.version = get_logged_version(log, *version_fact_id);
  software.cuda = parse_cuda_release(log.get_first_value(LogFactId::loaded_cuda));
  if (!software.cuda) {
    software.cuda = parse_cuda_release(log.get_first_value(LogFactId::built_cuda));
  }
  if (!software.cuda && !log.has_fact(LogFactId::vendor_build)) {
    software.cuda = find_documented_cuda(software, model.catalogue);
  }
  model.is_cuda_conclusive = static_cast<bool>(software.cuda);

  const Version driver_max_cuda =
      parse_cuda_release(log.get_first_value(LogFactId::driver_max_cuda));
  Version unconfirmed_cuda = parse_cuda_release(log.get_first_value(LogFactId::toolkit));
  for (const LogFactMatch& fact_match : log.get_matches(LogFactId::cuda)) {
    const auto is_same_line = [&](const LogFactMatch& other) {
      return other.excerpt.line == fact_match.excerpt.line && other.value == fact_match.value;
    };
    if (!unconfirmed_cuda &&
        std::ranges::none_of(log.get_matches(LogFactId::driver_max_cuda), is_same_line)) {
      unconfirmed_cuda = parse_cuda_release(fact_match.value);
    }
  }
  if (!software.cuda && (log.has_fact(LogFactId::toolkit) || unconfirmed_cuda != driver_max_cuda ||
                         software.framework == nullptr)) {
    software.cuda = unconfirmed_cuda;
  }

  software.compiler = log.has_fact(LogFactId::nvrtc)  ? Component::nvrtc
                      : log.has_fact(LogFactId::nvcc) ? Component::nvcc
                                                      : Component::ptxas;
  const Version running_compiler_version =
      parse_cuda_release(log.get_first_value(LogFactId::running_compiler));
  software.compiler_version = log.has_fact(LogFactId::nvrtc)  ? software.cuda
                              : running_compiler_version      ? running_compiler_version
                              : log.has_fact(LogFactId::nvcc) ? unconfirmed_cuda
                                                              : Version();
}

}  // namespace

LogModel make_log_model(const LogFacts& log, const Machine& requested_machine,
                        const CatalogueView& catalogue) {
  LogModel model{.catalogue = catalogue,
                 .machine = requested_machine,
                 .rejected_target = Arch::parse(log.get_first_value(LogFactId::rejected_target))};
  Machine& machine = model.machine;
  infer_software(log, model);
  if (machine.node) return model;
  if (machine.gpus.empty()) machine.gpus = infer_gpus(log);
  if (!machine.driver) machine.driver = infer_driver_version(log);
  if (machine.name.empty()) machine.name = "the report";
  machine.node = std::make_shared<Node>(synthesize_node(log, machine.gpus, machine.driver));
  return model;
}

}  // namespace cuvet
