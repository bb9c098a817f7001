#pragma once

#include <array>
#include <span>

#include "rules/node_context.hpp"
#include "rules/root_context.hpp"

// The table of all rules. Each is a pure function of its context, in the file named after its id.
// data/rules.toml has its documentation and its rank.
namespace cuvet {

// Node rules run phase by phase. A rule in a fallback phase interprets an error code that has
// several possible causes. It runs only while CUDA has failed to initialize and no node rule has
// reported an error, so the order of those rows matters.
enum class Phase : uint8_t {
  driver,  // is the right driver installed, and does the program load it?
  driver_fallback,
  device,  // can this process use the GPUs?
  device_fallback,
};

template <typename Context>
struct Rule {
  RuleId id;  // the rule that `check` reports; one id can have several rows
  void (*check)(const Context&);
  InputSet inputs;
  Phase phase = Phase::driver;  // for node rules only
};

using TargetRule = Rule<TargetContext>;
using RootRule = Rule<RootContext>;
using NodeRule = Rule<NodeContext>;

// Target scope: run once per target.

void check_bad_environment_variable(const TargetContext& context);
void check_job_gpu_request(const TargetContext& context);
void check_job_containers(const TargetContext& context);

inline constexpr std::array k_target_rules{
    TargetRule{
        RuleId::bad_environment_variable, check_bad_environment_variable, {Input::variables}},
    TargetRule{RuleId::gpu_not_requested, check_job_gpu_request, {}},
    TargetRule{RuleId::container_no_gpu, check_job_containers, {}},
};

// Root scope: run for each root on each GPU.

void check_no_kernel_image(const RootContext& context);
void check_library_predates_gpu(const RootContext& context);
void check_ptx_jit_only(const RootContext& context);
void check_ptx_too_new(const RootContext& context);
void check_gpu_feature_unsupported(const RootContext& context);
void check_compiler_too_old(const RootContext& context);
void check_compiler_dropped_arch(const RootContext& context);
void check_compiler_missing(const RootContext& context);
void check_compiler_mixed_toolkits(const RootContext& context);
void check_host_compiler_unsupported(const RootContext& context);
void check_toolkit_framework_mismatch(const RootContext& context);
void check_driver_too_old(const RootContext& context);
void check_library_missing(const RootContext& context);
void check_library_conflict(const RootContext& context);
void check_extension_abi_mismatch(const RootContext& context);
void check_system_runtime_too_old(const RootContext& context);
void check_cpu_only_build(const RootContext& context);

inline constexpr std::array k_root_rules{
    RootRule{RuleId::no_kernel_image, check_no_kernel_image, {Input::gpu, Input::cuda_release}},
    RootRule{RuleId::library_predates_gpu,
             check_library_predates_gpu,
             {Input::gpu, Input::cuda_release}},
    RootRule{RuleId::ptx_jit_only, check_ptx_jit_only, {Input::gpu, Input::binaries}},
    RootRule{RuleId::ptx_too_new,
             check_ptx_too_new,
             {Input::gpu, Input::driver_version, Input::binaries}},
    RootRule{RuleId::gpu_feature_unsupported,
             check_gpu_feature_unsupported,
             {Input::gpu, Input::binaries}},
    RootRule{
        RuleId::compiler_too_old, check_compiler_too_old, {Input::compile_target, Input::compiler}},
    RootRule{RuleId::compiler_dropped_arch,
             check_compiler_dropped_arch,
             {Input::compile_target, Input::compiler}},
    RootRule{RuleId::compiler_missing, check_compiler_missing, {Input::binaries}},
    RootRule{RuleId::compiler_mixed_toolkits, check_compiler_mixed_toolkits, {Input::binaries}},
    RootRule{RuleId::host_compiler_unsupported, check_host_compiler_unsupported, {Input::compiler}},
    RootRule{RuleId::toolkit_framework_mismatch,
             check_toolkit_framework_mismatch,
             {Input::compiler, Input::framework_cuda}},
    RootRule{
        RuleId::driver_too_old, check_driver_too_old, {Input::driver_version, Input::cuda_release}},
    RootRule{RuleId::library_missing, check_library_missing, {Input::binaries}},
    RootRule{RuleId::library_conflict, check_library_conflict, {Input::binaries}},
    RootRule{RuleId::extension_abi_mismatch, check_extension_abi_mismatch, {Input::binaries}},
    RootRule{RuleId::system_runtime_too_old, check_system_runtime_too_old, {Input::binaries}},
    RootRule{RuleId::cpu_only_build, check_cpu_only_build, {Input::framework}},
};

// Node scope: run once per target and machine.

void check_driver_missing(const NodeContext& context);
void check_stub_driver(const NodeContext& context);
void check_device_order(const NodeContext& context);
void check_bundled_driver(const NodeContext& context);
void check_driver_capabilities(const NodeContext& context);
void check_driver_older_than_gpu(const NodeContext& context);
void check_gpu_not_requested(const NodeContext& context);
void check_container_no_gpu(const NodeContext& context);
void check_wsl_driver_shadowed(const NodeContext& context);
void check_libcuda_missing(const NodeContext& context);
void check_compat_driver_misused(const NodeContext& context);
void check_driver_version_mismatch(const NodeContext& context);
void check_stub_error_code(const NodeContext& context);
void check_mismatch_error_code(const NodeContext& context);
void check_mig_no_instance(const NodeContext& context);
void check_gpu_hidden(const NodeContext& context);
void check_fabric_manager_down(const NodeContext& context);
void check_device_busy(const NodeContext& context);
void check_gpu_hardware_fault(const NodeContext& context);
void check_container_lost_gpu(const NodeContext& context);
void check_device_permission(const NodeContext& context);
void check_uvm_unavailable(const NodeContext& context);
void check_management_calls(const NodeContext& context);
void check_container_runtime_missing(const NodeContext& context);
void check_shared_memory_too_small(const NodeContext& context);
void check_inaccessible_gpus(const NodeContext& context);
void check_unlocated_hardware_fault(const NodeContext& context);
void check_container_nvml_error(const NodeContext& context);
void check_indirect_device_denial(const NodeContext& context);
void check_uvm_unresponsive(const NodeContext& context);
void check_driver_unresponsive(const NodeContext& context);
void check_unexplained_driver_error(const NodeContext& context);

inline constexpr std::array k_node_rules{
    NodeRule{RuleId::driver_missing, check_driver_missing, {Input::kernel_driver}, Phase::driver},
    NodeRule{RuleId::stub_driver, check_stub_driver, {Input::driver_libraries}, Phase::driver},
    NodeRule{
        RuleId::bad_environment_variable, check_device_order, {Input::variables}, Phase::driver},
    NodeRule{
        RuleId::driver_version_mismatch, check_bundled_driver, {Input::binaries}, Phase::driver},
    NodeRule{RuleId::container_no_gpu, check_driver_capabilities, {Input::binaries}, Phase::driver},
    NodeRule{RuleId::driver_too_old,
             check_driver_older_than_gpu,
             {Input::node_inspection},
             Phase::driver},
    NodeRule{RuleId::gpu_not_requested,
             check_gpu_not_requested,
             {Input::node_inspection},
             Phase::driver},
    NodeRule{
        RuleId::container_no_gpu, check_container_no_gpu, {Input::node_inspection}, Phase::driver},
    NodeRule{RuleId::wsl_driver_shadowed,
             check_wsl_driver_shadowed,
             {Input::node_inspection},
             Phase::driver},
    NodeRule{
        RuleId::library_missing, check_libcuda_missing, {Input::node_inspection}, Phase::driver},
    NodeRule{RuleId::compat_driver_misused,
             check_compat_driver_misused,
             {Input::node_description},
             Phase::driver},
    NodeRule{RuleId::driver_version_mismatch,
             check_driver_version_mismatch,
             {Input::node_description},
             Phase::driver},

    NodeRule{RuleId::stub_driver,
             check_stub_error_code,
             {Input::node_inspection},
             Phase::driver_fallback},
    NodeRule{RuleId::driver_version_mismatch,
             check_mismatch_error_code,
             {Input::node_description},
             Phase::driver_fallback},

    NodeRule{
        RuleId::mig_no_instance, check_mig_no_instance, {Input::node_description}, Phase::device},
    NodeRule{RuleId::gpu_hidden, check_gpu_hidden, {Input::visible_devices}, Phase::device},
    NodeRule{RuleId::fabric_manager_down,
             check_fabric_manager_down,
             {Input::node_inspection},
             Phase::device},
    NodeRule{RuleId::device_busy, check_device_busy, {Input::node_inspection}, Phase::device},
    NodeRule{RuleId::gpu_hardware_fault,
             check_gpu_hardware_fault,
             {Input::node_inspection},
             Phase::device},
    NodeRule{RuleId::container_lost_gpu,
             check_container_lost_gpu,
             {Input::node_inspection},
             Phase::device},
    NodeRule{RuleId::device_permission,
             check_device_permission,
             {Input::node_inspection},
             Phase::device},
    NodeRule{
        RuleId::uvm_unavailable, check_uvm_unavailable, {Input::node_inspection}, Phase::device},
    NodeRule{RuleId::driver_unresponsive,
             check_management_calls,
             {Input::node_inspection},
             Phase::device},
    NodeRule{RuleId::container_runtime_missing,
             check_container_runtime_missing,
             {Input::node_inspection},
             Phase::device},
    NodeRule{RuleId::shared_memory_too_small,
             check_shared_memory_too_small,
             {Input::node_inspection},
             Phase::device},

    NodeRule{RuleId::gpu_hardware_fault,
             check_inaccessible_gpus,
             {Input::node_inspection},
             Phase::device_fallback},
    NodeRule{RuleId::gpu_hardware_fault,
             check_unlocated_hardware_fault,
             {Input::node_inspection},
             Phase::device_fallback},
    NodeRule{RuleId::container_lost_gpu,
             check_container_nvml_error,
             {Input::node_inspection},
             Phase::device_fallback},
    NodeRule{RuleId::device_permission,
             check_indirect_device_denial,
             {Input::node_inspection},
             Phase::device_fallback},
    NodeRule{RuleId::uvm_unavailable,
             check_uvm_unresponsive,
             {Input::node_inspection},
             Phase::device_fallback},
    NodeRule{RuleId::driver_unresponsive,
             check_driver_unresponsive,
             {Input::node_inspection},
             Phase::device_fallback},
    NodeRule{RuleId::driver_missing,
             check_unexplained_driver_error,
             {Input::node_inspection},
             Phase::device_fallback},
};

// Runs last, and is the only rule that sees other findings. Adds each result of --live to the
// finding in `earlier_findings` that predicted it, or else reports it under the rule that it
// relates to.
void check_live_test_results(const NodeContext& context, std::span<Finding> earlier_findings);

}  // namespace cuvet
