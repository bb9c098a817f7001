#include "knowledge/builds.hpp"
#include "knowledge/frameworks.hpp"
#include "recipes/commands.hpp"
#include "support/path.hpp"
#include "support/regex.hpp"

namespace cuvet {
namespace {

// `list` is a CMAKE_CUDA_ARCHITECTURES value, such as "70;80-real;90-virtual".
std::vector<CodeImage> parse_cmake_architectures(std::string_view list) {
  Strings targets;
  for (const std::string_view item : split_tokens(list, ";")) {
    const std::string number(item.substr(0, item.find('-')));
    targets.push_back(item.ends_with("-real")      ? number
                      : item.ends_with("-virtual") ? "ptx" + number
                                                   : number + "+PTX");
  }
  return parse_target_images(join(targets, " "));
}

std::vector<CodeImage> parse_nvcc_targets(const std::string& command_line) {
  static const Regex k_arch_option(R"((?:^| )--?(?:arch|gpu-architecture)[= ]sm_(\w+))");
  static const Regex k_gencode_option(R"(code=\W*((?:(?:sm|compute)_\w+,?)+))");
  std::string targets;
  for (const std::string_view list : k_gencode_option.find_captures(command_line)) {
    targets.append(list) += ' ';
  }
  targets = replace_all(replace_all(targets, ",", " "), "compute_", "ptx");
  const std::string_view arch = k_arch_option.find_capture(command_line);
  return parse_target_images(arch.empty() || !targets.empty() ? targets
                                                              : std::string(arch) + "+PTX");
}

bool builds_python_package(const std::string& program, ShellWords argv) {
  const auto is_source_argument = [](const ShellWord& word) {
    const std::string& text = word.text;
    return text == "." || text.starts_with("./") || text.starts_with(".[") || text == "-e" ||
           text.contains("git+") || text == "--no-build-isolation";
  };
  const std::string command_line = join_words(argv);
  if (program.starts_with("python") && command_line.contains("setup.py")) return true;
  return (program.starts_with("pip") || program == "uv") &&
         (command_line.contains(" install ") || command_line.contains(" wheel ")) &&
         std::ranges::any_of(argv, is_source_argument);
}

// Whether the build is known to compile no GPU code.
bool skips_gpu_code(const RecipeBuilder& builder, ShellWords argv) {
  static const Regex k_native_build_pattern(R"(cuda|\.cu\b|cmake|meson|extension|ext_modules)");
  const auto is_skip_switch = [](const auto& variable) {
    return variable.first.ends_with("SKIP_CUDA_BUILD") &&
           contains_token("1 true", to_lowercase(variable.second));
  };
  builder.get_budget().charge_bytes(builder.recipe.variables.values.size() * sizeof(std::string));
  if (std::ranges::any_of(builder.recipe.variables.values, is_skip_switch)) return true;
  const std::string directory = argv.back().text.substr(0, argv.back().text.find('['));
  const auto setup_script = builder.open_file(join_path(directory, "setup.py"));
  const auto pyproject = builder.open_file(join_path(directory, "pyproject.toml"));
  return (setup_script || pyproject) &&
         !(setup_script && k_native_build_pattern.has_match(setup_script->text)) &&
         !(pyproject && k_native_build_pattern.has_match(pyproject->text));
}

// Reports a build whose GPU targets are not on the command line as unchecked.
void report_unchecked_native_build(RecipeBuilder& builder, const std::string& program,
                                   ShellWords argv, const Evidence& origin) {
  static const Regex k_gpu_build_pattern(R"(\bcuda\b|nvcc|\.cu\b|\bpip3? install)");
  const ParsedArguments arguments(argv.subspan(1),
                                  {"-S -B -C -f -D -G --build --install --target"});
  if (arguments.has_any_option("--build --install --version -E -V")) return;
  const bool is_cmake = program == "cmake";
  std::string directory = arguments.get_last_value(is_cmake ? "-S" : "-C");
  if (directory.empty()) {
    directory = is_cmake && !arguments.operands.empty() ? arguments.operands.back().text : ".";
  }
  const auto file =
      program == "nvcc"
          ? std::nullopt
          : builder.open_file(join_path(directory, is_cmake ? "CMakeLists.txt" : "Makefile"));
  constexpr std::string_view k_reason = "what this builds, and for which GPUs, was not evaluated";
  if (file) {
    if (k_gpu_build_pattern.has_match(file->text)) builder.report_unchecked(origin, k_reason, true);
  } else if (is_cmake || builder.recipe.compilations.empty()) {
    builder.report_unchecked(origin, k_reason, Relevance::without_framework);
  }
}

// Returns the first framework whose `arch_list_variable` is set in `variables`, or null.
const Framework* find_extended_framework(const EnvironmentVariables& variables) {
  for (const Framework& framework : get_framework_table().frameworks) {
    const std::string& name = framework.arch_list_variable;
    if (!name.empty() && !variables.get_value(name).empty()) return &framework;
  }
  return nullptr;
}

}  // namespace

void read_compilation(RecipeBuilder& builder, const SourceFile& source, ShellWords argv) {
  static const Regex k_cmake_architectures(R"(CMAKE_CUDA_ARCHITECTURES(?::\w+)?=["']?([\w;-]+))");
  const std::string program = get_file_name(argv[0].text);
  const bool is_python_build = builds_python_package(program, argv);
  if (is_python_build ? skips_gpu_code(builder, argv)
                      : !contains_token("cmake nvcc make", program)) {
    return;
  }
  const EnvironmentVariables& variables = builder.recipe.variables;
  const std::string command_line = join_words(argv);
  Compilation compilation{.origin = source.make_evidence(argv)};
  const auto read_variable = [&](const std::string& name) {
    const Evidence* origin = find_map_value(builder.recipe.variable_origins, name);
    if (origin != nullptr && !variables.get_value(name).empty()) compilation.origin = *origin;
    return variables.get_value(name);
  };
  const Framework* base = is_python_build ? find_extended_framework(variables) : nullptr;
  if (program == "nvcc") {
    compilation.images = parse_nvcc_targets(command_line);
  } else if (base != nullptr) {
    compilation.images = parse_target_images(read_variable(base->arch_list_variable));
    compilation.base_module = base->module;
  } else {
    const std::string arguments = is_python_build ? read_variable("CMAKE_ARGS") : command_line;
    const std::string architecture_list(k_cmake_architectures.find_capture(arguments));
    compilation.images = parse_cmake_architectures(
        architecture_list.empty() ? read_variable("CUDAARCHS") : architecture_list);
  }
  auto& compilations = builder.recipe.compilations;
  const bool is_new =
      !std::ranges::contains(compilations, compilation.images, &Compilation::images);
  if (compilation.images.empty() && !is_python_build) {
    report_unchecked_native_build(builder, program, argv, source.make_evidence(argv));
  }
  if (!compilation.images.empty() && is_new) compilations.push_back(std::move(compilation));
}

}  // namespace cuvet
