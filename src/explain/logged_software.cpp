#include "explain/logged_software.hpp"

#include "knowledge/cuda.hpp"

namespace cuvet {
namespace {

std::vector<BinarySpec> list_logged_libraries(const LoggedSoftware& software) {
  const Version& cuda = software.cuda;
  std::vector<BinarySpec> libraries;
  const auto add_library = [&](const std::string& name, const Version& version,
                               std::vector<CodeImage> images) {
    libraries.push_back({name, Location::from_file(name), version, cuda, std::move(images)});
  };
  if (!software.images.empty()) add_library("kernels.so", {}, software.images);
  // A major version alone, such as "CUDA 11", does not determine the supported GPUs.
  if (cuda.size() < 2 || is_newer_than_table(cuda)) return libraries;
  add_library("libcublas.so." + find_library("libcublas")->get_soname_suffix(cuda), cuda,
              list_nvidia_library_images(cuda));
  if (software.cudnn.size() > 1) {
    add_library("libcudnn.so." + software.cudnn.get_leading_fields(1).get_text(), software.cudnn,
                list_nvidia_library_images(cuda));
  }
  return libraries;
}

CompilerSpec make_logged_compiler(const LoggedSoftware& software) {
  const ToolSpec& tool = get_standalone_tool(software.compiler);
  const Version& version = software.compiler_version;
  CompilerSpec compiler{&tool, BinarySpec{tool.name, Location::from_file(tool.name), version}};
  if (software.compiler == Component::nvcc) {
    compiler.toolkit = {
        .max_gcc_major = is_newer_than_table(version) ? 0 : get_cuda_release(version).max_gcc,
        .gcc_path = "gcc",
        .gcc_major = software.gcc_major};
  }
  return compiler;
}

}  // namespace

SoftwareSpec make_log_spec(const LoggedSoftware& software, const CatalogueView& catalogue) {
  RootSpec root{.name = "the program", .version = software.version, .cuda = software.cuda};
  if (const Framework* framework = software.framework) {
    root.kind = Root::Kind::framework;
    root.id = framework->packages.front();
    root.name = trim(framework->name + " " + software.version.get_text());
    root.framework = framework;
    root.is_cpu_only = software.is_cpu_only;
  }
  root.location = Location::from_file(root.name);
  if (!software.is_cpu_only) root.libraries = list_logged_libraries(software);
  if (software.compiler_version) root.compilers = {make_logged_compiler(software)};
  return {.catalogue = catalogue,
          .target = std::make_shared<const Target>(Target{
              .path = "the report", .environment = PythonEnvironment{.python = software.python}}),
          .variables = software.variables,
          .roots = {std::move(root)}};
}

}  // namespace cuvet
