#include "knowledge/frameworks.hpp"
#include "knowledge/images.hpp"
#include "recipes/commands.hpp"
#include "support/path.hpp"

namespace cuvet {
namespace {

bool is_framework_system_package(const std::string& name) {
  return std::ranges::any_of(get_framework_table().frameworks, [&](const Framework& framework) {
    return matches_any_glob(framework.distribution_packages, name);
  });
}

bool is_framework_environment_module(const std::string& name) {
  return std::ranges::any_of(get_framework_table().frameworks, [&](const Framework& framework) {
    return !framework.environment_module.empty() && name.starts_with(framework.environment_module);
  });
}

}  // namespace

bool mentions_cuda(std::string_view text) {
  return to_lowercase(text).contains("cuda") || to_lowercase(text).contains("cudnn");
}

Version parse_python_version_suffix(std::string_view name) {
  const Version version(name.substr(std::min(name.find_first_of("23"), name.size())));
  return version.size() > 1     ? version.get_major_minor()
         : version.major() == 2 ? Version(2, 7)
                                : Version();
}

void read_system_command(RecipeBuilder& builder, const SourceFile& source, ShellWords argv) {
  const std::string program = get_file_name(argv[0].text);
  const bool is_module = program == "module" || program == "ml";
  const ParsedArguments arguments(argv.subspan(1), {"-o -t"});
  const auto& names = arguments.operands;
  if (names.empty() || (program != "ml" && std::ranges::none_of(names, [](const ShellWord& word) {
                          return contains_token("install load add", word.text);
                        }))) {
    return;
  }
  for (const ShellWord& word : names) {
    const Evidence origin = source.make_evidence(word);
    const std::string name = to_lowercase(word.text);
    if (matches_glob("python[23].[0-9]*", name) && !builder.recipe.python) {
      builder.recipe.python = parse_python_version_suffix(name);
    }
    if (is_module && matches_glob("python/[23].[0-9]*", name)) {
      builder.recipe.python = parse_python_version_suffix(name);
    }
    if (!is_module && is_framework_system_package(name)) {
      builder.report_unchecked(origin, "a distribution's build is not in the catalogue", true);
    }
    if (is_module && is_framework_environment_module(name)) {
      builder.report_unchecked(
          origin, "a site-specific build is not in the catalogue; load it, and run cuvet", true);
    }
    if (!mentions_cuda(name) || name.contains("keyring")) continue;
    if (word.is_certain && (name == "nvidia-cuda-toolkit" || find_system_package(name))) {
      builder.recipe.system_packages.push_back({name, origin});
    } else if (!word.is_certain || is_module ||
               contains_token("cuda cuda-toolkit cudnn nvidia-cudnn", name)) {
      builder.recipe.is_self_contained = false;
      builder.report_unchecked(origin, "version unknown", false);
    }
  }
}

}  // namespace cuvet
