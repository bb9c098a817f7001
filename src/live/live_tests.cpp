#include "live/live_tests.hpp"

#include <filesystem>

#include "analysis/driver_selection.hpp"
#include "live/probe_results.hpp"

namespace cuvet {
namespace {

constexpr Seconds k_test_timeout_per_gpu{60};
constexpr size_t k_max_tested_file_count = 8;
constexpr size_t k_max_modules_per_file = 3;

// A temporary JIT cache directory, so that tests neither read nor write the user's cache.
class TemporaryJitCache {
 public:
  explicit TemporaryJitCache(const EnvironmentVariables& variables) {
    const std::string temporary_directory = variables.get_value("TMPDIR");
    path_ =
        join_path(temporary_directory.empty() ? "/tmp" : temporary_directory, "cuvet-jit-XXXXXX");
    if (mkdtemp(path_.data()) == nullptr) path_.clear();
  }
  TemporaryJitCache(const TemporaryJitCache&) = delete;
  TemporaryJitCache& operator=(const TemporaryJitCache&) = delete;
  ~TemporaryJitCache() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  void set_cache_variables(EnvironmentVariables& variables) const {
    variables.values[path_.empty() ? "CUDA_CACHE_DISABLE" : "CUDA_CACHE_PATH"] =
        path_.empty() ? "1" : path_;
  }

 private:
  std::string path_;
};

// Selects only modules that are expected to load: valid libraries contain many for other GPUs.
void add_module_arguments(const Binary& binary, const std::vector<Gpu>& gpus,
                          Strings& test_arguments) {
  std::vector<const ModuleGroup*> groups;
  for (const ModuleGroup& group : binary.contents->code) {
    const auto supports_gpu = [&](const Gpu& gpu) {
      return std::ranges::any_of(group.images, [&](const ImageStatistics& statistics) {
        return can_run_on_gpu(statistics.image, gpu.arch);
      });
    };
    if (group.sample_size != 0 && !group.is_placeholder &&
        std::ranges::all_of(gpus, supports_gpu)) {
      groups.push_back(&group);
    }
  }
  std::ranges::stable_sort(groups, std::greater(), &ModuleGroup::module_count);
  groups.resize(std::min(groups.size(), k_max_modules_per_file));
  for (const ModuleGroup* group : groups) {
    test_arguments.insert(test_arguments.end(),
                          {"module", binary.path, std::to_string(group->sample_offset),
                           std::to_string(group->sample_size)});
  }
}

// Passes full paths, since the probe does not have the program's library search paths.
void add_dependency_arguments(const ProcessModel& process, size_t object_index,
                              Strings& test_arguments) {
  for (const size_t dependency : process.get_objects()[object_index].dependencies) {
    const LoadedObject& object = process.get_objects()[dependency];
    if (find_nvidia_library(object.get_binary().get_name()) != nullptr) {
      test_arguments.insert(test_arguments.end(), {"load", object.file.path});
    }
  }
}

Strings make_test_arguments(const Root& root, const std::vector<Gpu>& gpus) {
  std::vector<const Binary*> binaries;
  root.for_each_object([&](const LoadedObject& object, const ObjectUsage& usage) {
    const Binary& binary = object.get_binary();
    const bool is_loadable =
        binary.format != BinaryFormat::object && binary.format != BinaryFormat::archive;
    if (usage.code_feature.empty() && binary.contents && !binary.contents->code.empty() &&
        is_loadable) {
      binaries.push_back(&binary);
    }
  });
  std::ranges::stable_sort(binaries, std::greater(), &Binary::size);
  binaries.resize(std::min(binaries.size(), k_max_tested_file_count));
  Strings test_arguments;
  for (const Binary* binary : binaries) add_module_arguments(*binary, gpus, test_arguments);

  const auto cublas_index = root.process.find_by_stem("libcublas");
  if (cublas_index && *cublas_index >= root.first_object_index &&
      root.process.get_objects()[*cublas_index].missing_libraries.empty()) {
    add_dependency_arguments(root.process, *cublas_index, test_arguments);
    test_arguments.insert(test_arguments.end(),
                          {"cublas", root.process.get_objects()[*cublas_index].file.path});
  }
  return test_arguments;
}

LiveTestResult::Kind parse_test_kind(const std::string& name) {
  using Kind = LiveTestResult::Kind;
  for (const Kind kind : {Kind::kernel, Kind::module, Kind::matmul}) {
    if (to_string(kind) == name) return kind;
  }
  return Kind::start;
}

std::vector<LiveTestResult> parse_test_results(const ProbeOutput& output,
                                               const Strings& test_arguments, const Node& node) {
  const DriverCall successful_call{.status = DriverCall::Status::returned};
  // The first result covers driver initialization, before the first test begins.
  std::vector<LiveTestResult> results{{.call = successful_call}};
  Strings gpu_uuids;
  for (const ProbeMessage& message : output.messages) {
    if (message.has_type("device")) {
      const NodeGpu* gpu = find_device_gpu(message, node);
      gpu_uuids.push_back(gpu == nullptr ? message.get_text() : gpu->uuid);
    } else if (message.has_type("trial")) {
      const auto device_index = static_cast<size_t>(message.get_number(2));
      const auto argument_index = static_cast<size_t>(message.get_number(3));
      results.push_back(
          {.kind = parse_test_kind(message.get_text()),
           .gpu_uuid = device_index < gpu_uuids.size() ? gpu_uuids[device_index] : "",
           .file = argument_index < test_arguments.size() ? test_arguments[argument_index] : "",
           .call = successful_call});
    } else if (message.has_type("wrong")) {
      results.back().incorrect_result = message.get_text();
    } else {
      message.update_call(results.back().call);
    }
  }
  if (!output.termination.has_succeeded() && results.back().has_passed()) {
    results.back().call = output.termination;
  }
  if (results.front().has_passed()) results.erase(results.begin());
  return results;
}

std::vector<LiveTestResult> run_root_tests(const Machine& machine, const DriverFile& libcuda,
                                           const Strings& test_arguments,
                                           EnvironmentVariables variables, Seconds probe_timeout) {
  const TemporaryJitCache cache(variables);
  cache.set_cache_variables(variables);
  // Load lazily, as the frameworks do: cuBLAS has too many modules to load them all.

  variables.values.try_emplace("CUDA_MODULE_LOADING", "LAZY");
  Strings arguments{"live", libcuda.path};
  arguments.append_range(test_arguments);
  return parse_test_results(Probe(arguments, variables).wait_for_output(probe_timeout),
                            test_arguments, *machine.node);
}

}  // namespace

std::vector<LiveTestResult> run_live_tests(const Machine& machine,
                                           const std::vector<Software>& software,
                                           std::optional<Seconds> timeout) {
  std::vector<LiveTestResult> results;
  const Node& node = *machine.node;
  // The findings already report this failure.
  if (!node.probe_results.cuda.has_succeeded()) return results;
  const Seconds probe_timeout =
      timeout.value_or(k_test_timeout_per_gpu * node.probe_results.visible_uuids.size());
  for (const Software& item : software) {
    const GpuVisibility visibility = compute_visibility(node, *item.variables);
    std::vector<Strings> tested_arguments;
    for (const DriverSearch& search : item.driver_searches) {
      const auto root = std::ranges::find(item.roots, search.root_name, &Root::name);
      const DriverFile* libcuda = find_libcuda(machine, search);
      if (libcuda == nullptr || libcuda->is_stub || visibility.visible_gpus.empty() ||
          !search.feature.empty()) {
        continue;
      }
      const DriverCompatibility pairing = compute_driver_compatibility(*libcuda, node, visibility);
      if (pairing == DriverCompatibility::mismatch ||
          pairing == DriverCompatibility::unsupported_gpu) {
        continue;
      }
      if (root == item.roots.end() && item.driver_searches.size() > 1) continue;
      const Strings test_arguments =
          root == item.roots.end()
              ? Strings()
              : make_test_arguments(*root, get_distinct_models(visibility.visible_gpus));
      if (contains(tested_arguments, test_arguments) ||
          (test_arguments.empty() && !tested_arguments.empty())) {
        continue;
      }
      tested_arguments.push_back(test_arguments);
      for (LiveTestResult& result :
           run_root_tests(machine, *libcuda, test_arguments, *item.variables, probe_timeout)) {
        result.root = search.root_name;
        results.push_back(std::move(result));
      }
    }
  }
  return results;
}

}  // namespace cuvet
