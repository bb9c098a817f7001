// From `pip install --help` and `uv pip install --help`.

#include "recipes/pip_options.hpp"

#include <array>

namespace cuvet {
namespace {

constexpr std::string_view k_modelled_value_options =
    "-r --requirement --requirements -c --constraint --constraints -e --editable -i --index-url "
    "--extra-index-url -f --find-links --index --default-index --index-strategy --torch-backend";
constexpr std::string_view k_modelled_flags =
    "-U --upgrade --force-reinstall --reinstall -I --ignore-installed --no-deps --no-dependencies "
    "--no-index --pre --dry-run";
constexpr std::string_view k_ignored_value_options =
    "-t --target --prefix --root --src --timeout --default-timeout --retries --resume-retries "
    "--trusted-host --allow-insecure-host --proxy --cache-dir --no-binary --only-binary -p "
    "--python "
    "-C --config-settings --config-setting --global-option --install-option --build-option "
    "--progress-bar --root-user-action --use-feature --use-deprecated --hash -w --wheel-dir -d "
    "--dest "
    "--link-mode --prerelease --cert --client-cert --log --exists-action --keyring-provider "
    "--color "
    "--report --no-build-isolation-package --refresh-package -b --build-constraint "
    "--build-constraints --upgrade-strategy -o --output-file";
constexpr std::string_view k_ignored_flags =
    "-q --quiet -v --verbose -y --yes -n --no-cache-dir --no-cache --user --system "
    "--break-system-packages --no-build-isolation --disable-pip-version-check --no-input "
    "--no-color "
    "--no-warn-script-location --no-warn-conflicts --no-compile --compile --compile-bytecode "
    "--prefer-binary --require-hashes --no-verify-hashes --verify-hashes --use-pep517 "
    "--no-use-pep517 "
    "--no-clean --isolated --no-progress --no-config --native-tls --offline --refresh --strict "
    "--require-virtualenv --no-python-version-warning --check-build-dependencies --no-build "
    "--preview "
    "--ignore-requires-python --no-python-downloads --no-editable --debug";
constexpr std::string_view k_package_selection_options =
    "--group --extra --override --overrides --excludes --requirements-from-script --config-file";
constexpr std::string_view k_unmodelled_value_options =
    "--exclude-newer --exclude-newer-package --uploaded-prior-to --resolution --platform --abi "
    "--implementation --python-version --python-platform -P --upgrade-package --reinstall-package "
    "--directory --project";

const std::string& get_pip_value_options() {
  static const std::string k_options =
      std::string(k_modelled_value_options) + " " + std::string(k_ignored_value_options) + " " +
      std::string(k_package_selection_options) + " " + std::string(k_unmodelled_value_options);
  return k_options;
}

// pip accepts any unambiguous prefix of a long option. Returns `name` unchanged if it is ambiguous
// or unknown.
std::string expand_option_prefix(const std::string& name) {
  static const std::string k_all_options = get_pip_value_options() + " " +
                                           std::string(k_modelled_flags) + " " +
                                           std::string(k_ignored_flags);
  if (contains_token(k_all_options, name)) return name;
  const size_t start = k_all_options.find(" " + name);
  if (start == std::string::npos || k_all_options.rfind(" " + name) != start) return name;
  return k_all_options.substr(start + 1, k_all_options.find(' ', start + 1) - start - 1);
}

}  // namespace

ParsedArguments parse_pip_arguments(ShellWords tokens) {
  std::vector<ShellWord> expanded_tokens(tokens.begin(), tokens.end());
  for (ShellWord& word : expanded_tokens) {
    if (!word.text.starts_with("--") || word.text.size() == 2) continue;
    const std::string name = word.text.substr(0, word.text.find('='));
    word.text.replace(0, name.size(), expand_option_prefix(name));
  }
  return {expanded_tokens, {get_pip_value_options()}};
}

ParsedArguments parse_pip_variables(const EnvironmentVariables& variables,
                                    const std::string& prefix, const SourceRange& range) {
  ParsedArguments arguments({}, {});
  const auto first_variable = variables.values.lower_bound(prefix);
  if (first_variable == variables.values.end() || !first_variable->first.starts_with(prefix)) {
    return arguments;
  }
  // Any other variable is ignored by the installer or does not affect package selection.
  for (const std::string_view list : {k_modelled_value_options, k_modelled_flags,
                                      k_package_selection_options, k_unmodelled_value_options}) {
    for (const std::string_view option : split_tokens(list)) {
      if (!option.starts_with("--") || (prefix == "PIP_" && option == "--index")) continue;
      const std::string name =
          prefix + to_uppercase(replace_all(std::string(option.substr(2)), "-", "_"));
      const std::string values = variables.get_value(name);
      for (const std::string_view value : split_tokens(values)) {
        if (list == k_modelled_flags && contains_token("0 false no off", to_lowercase(value))) {
          continue;
        }
        arguments.options.emplace_back(
            option, ShellWord{{std::string(value), !variables.uncertain.contains(name)}, range});
      }
    }
  }
  return arguments;
}

bool is_known_pip_option(const std::string& name, const ShellWord& value) {
  if (name == "--torch-backend") return value.is_certain && value.text != "auto";
  if (name == "--upgrade-strategy") return value.text == "only-if-needed";
  if (name == "--resolution") return value.text == "highest";
  return std::ranges::any_of(std::array{k_modelled_value_options, k_modelled_flags,
                                        k_ignored_value_options, k_ignored_flags},
                             [&](std::string_view list) { return contains_token(list, name); });
}

bool selects_packages(const std::string& name) {
  return name == "--all-extras" || contains_token(k_package_selection_options, name) ||
         name.contains('$');
}

}  // namespace cuvet
