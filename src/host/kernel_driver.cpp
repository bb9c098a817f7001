#include "host/kernel_driver.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>

namespace cuvet {
namespace {

// NVRM version: NVIDIA UNIX x86_64 Kernel Module  535.104.05  Sat Aug 19 ...
void read_kernel_driver_version(const FileTree& tree, KernelDriver& driver) {
  const std::string text = tree.read_text_or_empty("/proc/driver/nvidia/version");
  const std::string_view banner = get_line_value(text, "NVRM version:");
  for (const std::string_view token : split_tokens(banner)) {
    if (!driver.version && Version(token).size() >= 2) driver.version = Version(token);
  }
  if (driver.version) {
    driver.module_type = banner.contains("Open Kernel") ? KernelDriver::ModuleType::open
                                                        : KernelDriver::ModuleType::proprietary;
  } else {
    driver.version = Version(tree.read_text_or_empty("/sys/module/nvidia/version"));
  }
}

void read_uvm_state(const FileTree& tree, KernelDriver& driver) {
  const std::string devices = tree.read_text_or_empty("/proc/devices");
  for (const std::string_view line : split(devices, "\n")) {
    if (line.ends_with(" nvidia-uvm")) driver.uvm_major = static_cast<int>(parse_integer(line));
  }
  driver.is_uvm_loaded = driver.uvm_major != 0 || tree.exists("/sys/module/nvidia_uvm");
}

// Returns nullopt if other users' processes are hidden.
std::optional<bool> is_fabric_manager_running(const FileTree& tree) {
  if (tree.read_text_or_empty("/proc/1/comm").empty()) return std::nullopt;
  return std::ranges::any_of(tree.list_names_or_empty("/proc"), [&](const std::string& name) {
    return is_digit(name[0]) &&
           tree.read_text_or_empty("/proc/" + name + "/comm").starts_with("nv-fabricmanage");
  });
}

void read_module_install_state(const FileTree& tree, KernelDriver& driver) {
  for (const std::string& release : tree.list_names_or_empty("/lib/modules")) {
    const std::string modules = tree.read_text_or_empty("/lib/modules/" + release + "/modules.dep");
    if (modules.contains("/nvidia.ko") || modules.contains("/nvidia-current")) {
      driver.installed_kernel_releases.push_back(release);
    }
  }
  driver.has_secure_boot =
      tree.read_text_or_empty(
              "/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c")
          .ends_with('\1');
}

// Each read() of /dev/kmsg returns one record: "level,number,microseconds,flags;text".
std::optional<Strings> read_kernel_log() {
  const int descriptor = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  if (descriptor < 0) return std::nullopt;
  std::string records;
  std::array<char, 8192> buffer{};
  constexpr size_t k_max_log_size = size_t{32} << 20;
  while (records.size() < k_max_log_size) {
    const ssize_t count = read(descriptor, buffer.data(), buffer.size());
    if (count == 0 || (count < 0 && errno != EPIPE)) break;
    records.append(buffer.data(), std::max<ssize_t>(count, 0));
  }
  close(descriptor);
  return extract_driver_messages(records);
}

}  // namespace

Strings extract_driver_messages(std::string_view records) {
  constexpr size_t k_max_line_count = 40;
  Strings lines;
  for (const std::string_view record : split(records, "\n")) {
    const std::string_view text = record.substr(record.find(';') + 1);
    if (text.starts_with("NVRM: loading")) lines.clear();
    if (!text.contains("NVRM:") && !text.contains("nvidia-uvm:")) continue;
    // Strip the pid and name from an Xid message: the process may belong to another user.
    std::string line = replace_all(std::string(text), "\\x0aNVRM:", "");
    if (line.contains("Xid")) line.resize(std::min(line.size(), line.find(", pid=")));
    // Drop from the middle: the first lines show the cause, and the last lines the current state.
    if (lines.size() == k_max_line_count && !contains(lines, line)) {
      lines.erase(lines.begin() + k_max_line_count / 2);
    }
    append_unique(lines, line);
  }
  return lines;
}

void read_kernel_driver(const FileTree& tree, Node& node) {
  KernelDriver& driver = node.driver;
  // Jetson drivers have a separate version scheme and are part of the system image.
  if (node.execution_context.is_jetson) return;
  read_kernel_driver_version(tree, driver);
  if (!driver.version && node.gpus.empty()) return;
  if (tree.exists("/dev/kmsg")) node.kernel_log = read_kernel_log();
  if (!driver.version) return read_module_install_state(tree, driver);

  read_uvm_state(tree, driver);
  driver.creates_device_files =
      get_line_value(tree.read_text_or_empty("/proc/driver/nvidia/params"), "ModifyDeviceFiles:") !=
      "0";
  driver.nvswitch_count =
      static_cast<int>(tree.list_names_or_empty("/proc/driver/nvidia-nvswitch/devices").size());
  if (driver.nvswitch_count > 0 && !node.execution_context.is_in_container()) {
    driver.is_fabric_manager_running = is_fabric_manager_running(tree);
  }
}

}  // namespace cuvet
