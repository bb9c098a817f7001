// Parses CUDA_VISIBLE_DEVICES. NVIDIA documents little of the grammar; the rest follows a real
// driver's behaviour, recorded in tests/recordings.

#include "analysis/visibility.hpp"

#include <cctype>

#include "knowledge/node.hpp"

namespace cuvet {
namespace {

using ListError = GpuVisibility::ListError;

bool is_gpu_accessible(const NodeGpu& gpu, const Node& node) {
  if (gpu.state) return gpu.state->error == 0;
  if (contains(node.probe_results.visible_uuids, gpu.uuid)) return true;
  if (!gpu.is_listed_by_driver ||
      (node.probe_results.nvml.has_succeeded() && !node.execution_context.is_jetson)) {
    return false;
  }
  return is_device_usable(node.control_device, node) &&
         (!gpu.device || is_device_usable(*gpu.device, node));
}

bool is_uuid(std::string_view item) {
  return item.starts_with("GPU-") || item.starts_with("MIG-");
}

// Returns the lowercase hex digits of `uuid`, ignoring dashes and anything after 32 digits. Empty
// if it is malformed.
std::string extract_uuid_digits(std::string_view uuid) {
  constexpr size_t k_uuid_digit_count = 32;
  std::string digits;
  for (const char character : to_lowercase(uuid.substr(std::min<size_t>(uuid.size(), 4)))) {
    if (character == '-') continue;
    if (digits.size() == k_uuid_digit_count) break;
    if (std::isxdigit(static_cast<unsigned char>(character)) == 0) return "";
    digits += character;
  }
  return digits;
}

struct ResolvedDevice {
  const NodeGpu* gpu = nullptr;
  std::string identity;  // distinguishes the MIG instances of one GPU
  ListError list_error = ListError::none;
};

ResolvedDevice resolve_device_uuid(std::string_view item, const std::vector<const NodeGpu*>& gpus) {
  // Before driver 470 an instance was MIG-GPU-uuid/1/0.
  const bool is_legacy_mig_name = item.starts_with("MIG-GPU-");
  const std::string requested_digits = extract_uuid_digits(item.substr(is_legacy_mig_name ? 4 : 0));
  if (requested_digits.empty()) return {.list_error = ListError::malformed};
  std::vector<ResolvedDevice> matches;
  for (const NodeGpu* gpu : gpus) {
    const Strings instances = gpu->state ? gpu->state->mig_instances : Strings();
    // A GPU whose UUIDs are unknown is assumed to match.
    const bool is_unknown = gpu->uuid.empty() || (!gpu->state && item.starts_with("MIG-"));
    if (is_unknown) return {gpu, std::string(item)};
    if (extract_uuid_digits(gpu->uuid).starts_with(requested_digits) &&
        (!is_legacy_mig_name || !instances.empty())) {
      matches.push_back({gpu, is_legacy_mig_name ? std::string(item) : gpu->uuid});
    }
    for (const std::string& instance : instances) {
      if (extract_uuid_digits(instance).starts_with(requested_digits)) {
        matches.push_back({gpu, instance});
      }
    }
  }
  return matches.size() == 1 ? matches.front() : ResolvedDevice{.list_error = ListError::not_found};
}

ResolvedDevice resolve_device_index(std::string_view item,
                                    const std::vector<const NodeGpu*>& gpus) {
  const std::string text(item);
  char* end = nullptr;
  const auto device_index = static_cast<int32_t>(std::strtoul(text.c_str(), &end, 10));
  if (end == text.c_str()) {
    return {.list_error =
                trim(item).empty() ? ListError::intentionally_hidden : ListError::malformed};
  }
  if (device_index < 0) return {.list_error = ListError::intentionally_hidden};
  if (static_cast<size_t>(device_index) >= gpus.size()) return {.list_error = ListError::not_found};
  const bool has_trailing_digits = std::ranges::any_of(std::string_view(end), is_digit);
  return {gpus[device_index], std::to_string(device_index),
          has_trailing_digits ? ListError::bad_separator : ListError::none};
}

void apply_device_list(std::string_view list, GpuVisibility& visibility) {
  const bool is_uuid_list = is_uuid(list);
  Strings identities;
  for (const std::string_view item : split(list, ",")) {
    // The first item determines whether all items are UUIDs or indices.
    const ResolvedDevice resolved =
        is_uuid(item) != is_uuid_list
            ? ResolvedDevice{.list_error = item.empty() ? ListError::intentionally_hidden
                                                        : ListError::malformed}
        : is_uuid_list ? resolve_device_uuid(item, visibility.accessible_gpus)
                       : resolve_device_index(item, visibility.accessible_gpus);
    const bool is_duplicate = resolved.gpu != nullptr && contains(identities, resolved.identity);
    if (is_duplicate ||
        (resolved.list_error != ListError::none && visibility.list_error == ListError::none)) {
      visibility.list_error = is_duplicate ? ListError::duplicate : resolved.list_error;
      visibility.invalid_item = item;
    }
    if (is_duplicate) visibility.visible_gpus.clear();
    if (is_duplicate || resolved.gpu == nullptr) return;
    identities.push_back(resolved.identity);
    append_unique(visibility.visible_gpus, resolved.gpu);
  }
}

DriverCall get_applicable_cuda_call(const Node& node, const EnvironmentVariables& variables) {
  const auto is_variable_unchanged = [&](const char* name) {
    return variables.values.contains(name) == node.variables.values.contains(name) &&
           variables.get_value(name) == node.variables.get_value(name);
  };
  const DriverCall& call = node.probe_results.cuda;
  const bool depends_on_variables = call.has_succeeded() ||
                                    call.has_result_code(cuda_error::k_no_device) ||
                                    call.has_result_code(cuda_error::k_invalid_device);
  return depends_on_variables && !(is_variable_unchanged(k_visible_devices) &&
                                   is_variable_unchanged(k_device_order))
             ? DriverCall()
             : call;
}

void apply_probe_results(const Node& node, GpuVisibility& visibility) {
  std::vector<const NodeGpu*> visible_gpus;
  for (const std::string& uuid : node.probe_results.visible_uuids) {
    const auto gpu = std::ranges::find(node.gpus, uuid, &NodeGpu::uuid);
    if (gpu != node.gpus.end()) append_unique(visible_gpus, &*gpu);
  }
  // If only CUDA listed the GPUs, or MIG determined the numbering, the parsed list is unreliable.
  const bool is_numbering_reliable =
      std::ranges::all_of(visibility.accessible_gpus, [](const NodeGpu* gpu) {
        return gpu->state ? !gpu->state->is_mig_enabled : gpu->device.has_value();
      });
  if (!is_numbering_reliable || visible_gpus.size() != visibility.visible_gpus.size()) {
    visibility.list_error = ListError::none;
  }
  visibility.visible_gpus = visible_gpus;
  visibility.is_order_guessed = false;
}

}  // namespace

bool is_device_usable(const DeviceFile& file, const Node& node) {
  const bool is_created_on_demand = node.driver.creates_device_files || &file == &node.uvm_device;
  const bool would_be_created = node.device_setup_error.empty() && is_created_on_demand &&
                                node.probe_results.cuda.status == DriverCall::Status::not_called;
  return file.access == DeviceAccess::accessible ||
         (file.access == DeviceAccess::absent && would_be_created);
}

GpuVisibility compute_visibility(const Node& node, const EnvironmentVariables& variables) {
  GpuVisibility visibility{.cuda_call = get_applicable_cuda_call(node, variables)};
  for (const NodeGpu& gpu : node.gpus) {
    if (is_gpu_accessible(gpu, node)) visibility.accessible_gpus.push_back(&gpu);
  }
  const std::string* list = find_map_value(variables.values, k_visible_devices);
  if (list == nullptr) {
    visibility.visible_gpus = visibility.accessible_gpus;
  } else {
    apply_device_list(*list, visibility);
    visibility.is_order_guessed = !is_uuid(*list) &&
                                  get_distinct_models(visibility.accessible_gpus).size() > 1 &&
                                  variables.get_value(k_device_order) != "PCI_BUS_ID";
  }
  if (visibility.cuda_call.has_succeeded()) apply_probe_results(node, visibility);
  return visibility;
}

}  // namespace cuvet
