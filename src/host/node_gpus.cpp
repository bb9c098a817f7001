#include "host/node_gpus.hpp"

#include <map>

#include "host/device_files.hpp"
#include "knowledge/gpus.hpp"
#include "support/format.hpp"
#include "support/path.hpp"

namespace cuvet {
namespace {

using GpusByAddress = std::map<std::string, NodeGpu>;

void read_pci_gpus(const FileTree& tree, GpusByAddress& gpus) {
  constexpr int k_nvidia_vendor_id = 0x10de;
  constexpr int k_display_class = 0x03;
  const std::string directory = "/sys/bus/pci/devices";
  for (const std::string& address : tree.list_names_or_empty(directory)) {
    const std::string device_directory = join_path(directory, address);
    const auto read_hex_attribute = [&](const char* name) {
      return static_cast<int>(
          parse_integer(tree.read_text_or_empty(join_path(device_directory, name)), 16));
    };
    if (read_hex_attribute("vendor") != k_nvidia_vendor_id ||
        read_hex_attribute("class") >> 16 != k_display_class) {
      continue;
    }
    const int device_id = read_hex_attribute("device");
    const Gpu model = find_gpu_by_pci_id(device_id).value_or(
        Gpu{format_string("PCI device 10de:{:04x}", device_id)});
    gpus[address] = {.pci_address = address,
                     .name = model.name,
                     .arch = model.arch,
                     .bound_driver = get_file_name(
                         tree.get_real_path(join_path(device_directory, "driver")).value_or(""))};
  }
}

// Returns the contents of `paths`, each terminated by a null byte. Reading blocks on the driver
// lock, so it runs in a child process; `call` records whether it exceeded `timeout`.
std::string read_gpu_information_files(const FileTree& tree, const Strings& paths, Seconds timeout,
                                       DriverCall& call) {
  constexpr std::string_view k_terminator = "\1";
  ChildProcess reader([&] {
    for (const std::string& path : paths) {
      write_all(ChildProcess::k_output_descriptor, tree.read_text_or_empty(path) + '\0');
    }
    write_all(ChildProcess::k_output_descriptor, k_terminator);
  });
  ChildProcess::Result result = reader.wait(timeout, k_terminator);
  call = {.status = DriverCall::Status::returned, .function = "reading /proc/driver/nvidia/gpus"};
  if (result.timed_out) {
    call.status = DriverCall::Status::timed_out;
    call.detail = format_string("{:g} s", timeout.count());
  }
  return std::move(result.output);
}

void parse_gpu_information(const FileTree& tree, std::string_view information, NodeGpu& gpu) {
  gpu.is_listed_by_driver = get_line_value(information, "GPU Excluded:") != "Yes";
  const std::string_view model = get_line_value(information, "Model:");
  const auto known_model = find_gpu(model).gpu;
  if (known_model && gpu.arch.number == 0) gpu.arch = known_model->arch;
  if (!model.empty() && model != "Unknown") gpu.name = model;
  if (gpu.name.empty()) gpu.name = "the GPU at " + gpu.pci_address;
  if (const auto uuid = get_line_value(information, "GPU UUID:"); !uuid.contains('?')) {
    gpu.uuid = uuid;
  }
  if (const auto minor = get_line_value(information, "Device Minor:"); !minor.empty()) {
    gpu.device = read_device_file(tree, format_string("/dev/nvidia{}", parse_integer(minor)));
  }
}

void read_driver_gpus(const FileTree& tree, Seconds timeout, GpusByAddress& gpus,
                      DriverCall& call) {
  const std::string directory = "/proc/driver/nvidia/gpus";
  const Strings addresses = tree.list_names_or_empty(directory);
  if (addresses.empty()) return;
  Strings paths;
  for (const std::string& address : addresses) {
    paths.push_back(join_path(directory, address + "/information"));
  }
  const std::string output = read_gpu_information_files(tree, paths, timeout, call);
  auto texts = split(output, std::string_view("\0", 1));
  texts.resize(addresses.size());
  for (size_t index = 0; index < addresses.size(); ++index) {
    NodeGpu& gpu = gpus[addresses[index]];
    gpu.pci_address = addresses[index];
    parse_gpu_information(tree, texts[index], gpu);
  }
}

}  // namespace

void read_gpus(const FileTree& tree, Seconds timeout, Node& node) {
  if (node.execution_context.is_jetson) {
    std::string board_name = tree.read_text_or_empty("/proc/device-tree/model");
    board_name.resize(std::min(board_name.size(), board_name.find('\0')));
    const Gpu model = find_gpu(replace_all(board_name, "Engineering Reference", ""))
                          .gpu.value_or(Gpu{board_name});
    if (!board_name.empty()) {
      node.gpus.push_back({.name = model.name, .arch = model.arch, .is_listed_by_driver = true});
    }
    return;
  }
  GpusByAddress gpus;
  read_pci_gpus(tree, gpus);
  read_driver_gpus(tree, timeout, gpus, node.probe_results.proc);
  for (auto& [address, gpu] : gpus) node.gpus.push_back(std::move(gpu));
}

}  // namespace cuvet
