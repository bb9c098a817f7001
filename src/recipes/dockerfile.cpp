#include <deque>
#include <set>

#include "facts/platform.hpp"
#include "recipes/commands.hpp"
#include "recipes/dockerfile_syntax.hpp"
#include "support/format.hpp"
#include "support/path.hpp"
#include "support/regex.hpp"

namespace cuvet {
namespace {

// Reports show the first line of the instruction, also for a word on a continuation line.
std::vector<RawWord> list_instruction_words(const DockerInstruction& instruction,
                                            const std::string& argument_text) {
  std::vector<RawWord> words = tokenize_instruction(argument_text, instruction.argument_start);
  for (RawWord& word : words) {
    word.range = restrict_to_line(word.range, instruction.range.begin.line);
  }
  return words;
}

// Converts `ENV NAME some value`, whose words are `tokens`, to the form `NAME=some\ value`.
RawWord convert_legacy_assignment(const std::vector<RawWord>& tokens) {
  Strings value_words;
  for (const RawWord& token : std::span(tokens).subspan(1)) value_words.push_back(token.text);
  return {tokens[0].text + "=" + join(value_words, "\\ "),
          join_ranges(tokens.front().range, tokens.back().range)};
}

class DockerfileInterpreter {
 public:
  DockerfileInterpreter(const RecipeBuilder& initial_builder, const SourceFile& source)
      : initial_builder_(&initial_builder), source_(&source), global_scope_(initial_builder) {
    const std::string cpu = get_container_architecture(initial_builder.get_cpu());
    global_scope_.recipe.variables.values = {{"TARGETARCH", cpu},
                                             {"TARGETOS", "linux"},
                                             {"TARGETVARIANT", ""},
                                             {"BUILDPLATFORM", "linux/" + cpu},
                                             {"TARGETPLATFORM", "linux/" + cpu}};
  }

  void apply_instruction(const DockerInstruction& instruction) {
    const std::string& name = instruction.name;
    const auto known_instructions = split_tokens(
        "from arg env run copy add workdir cmd entrypoint label expose user volume shell "
        "maintainer onbuild stopsignal healthcheck");
    if (!contains(known_instructions, name) ||
        (stages_.empty() && name != "from" && name != "arg")) {
      const std::string reason = contains(known_instructions, name)
                                     ? "instruction precedes the first FROM"
                                     : "unknown instruction; does the previous line lack a \\?";
      return get_current_builder().report_unchecked(
          source_->make_evidence(
              instruction.range,
              name + instruction.argument_text.substr(0, instruction.argument_text.find('\n'))),
          reason, true);
    }
    if (name == "from") start_stage(instruction);
    if (name == "arg" || name == "env") set_variables(instruction);
    if (name == "run") run_instruction(instruction);
    if (name == "copy" || name == "add") apply_copy(instruction);
    if (name == "cmd") stages_.back().command = instruction;
    if (name == "entrypoint") stages_.back().entry_point = instruction;
    if (name == "workdir") {
      get_current_builder().recipe.variables.working_directory =
          get_current_builder().make_absolute(
              expand_variables(trim(instruction.argument_text)).text);
    }
  }

  RecipeBuilder finish_build() && {
    if (stages_.empty()) throw ReadError("Dockerfile has no FROM instruction");
    get_current_builder().merge_unchecked(global_scope_);
    if (const NamedReference& image = *get_current_builder().recipe.image;
        image.name.contains("alpine") && !get_current_builder().recipe.package_requests.empty()) {
      get_current_builder().report_unchecked(
          image.origin, "the catalogue's wheels need glibc, and Alpine has musl", true);
    }
    // A launcher can install packages each time that the container starts.
    for (const DockerInstruction& startup_instruction :
         {stages_.back().entry_point, stages_.back().command}) {
      if (!startup_instruction.argument_text.empty()) run_startup_command(startup_instruction);
    }
    // ARG variables are not set at run time.
    for (const std::string& name : stages_.back().build_arguments) {
      get_current_builder().recipe.variables.values.erase(name);
    }
    return std::move(get_current_builder());
  }

 private:
  struct Stage {
    std::string name;
    RecipeBuilder builder;
    std::set<std::string> build_arguments;
    DockerInstruction entry_point;
    DockerInstruction command;
  };

  RecipeBuilder& get_current_builder() {
    return stages_.empty() ? global_scope_ : stages_.back().builder;
  }

  ExpandedWord expand_variables(std::string_view token) {
    ExpandedWord value =
        expand_word(token, get_current_builder().recipe.variables, UnsetPolicy::treat_as_unknown);
    initial_builder_->get_budget().charge_bytes(value.text.size());
    return value;
  }

  [[nodiscard]] ParsedArguments parse_instruction_arguments(
      const DockerInstruction& instruction, const EnvironmentVariables& variables) const {
    std::vector<ShellWord> tokens;
    for (const RawWord& token :
         list_instruction_words(instruction, convert_exec_form(instruction.argument_text))) {
      tokens.push_back(
          {expand_word(token.text, variables, UnsetPolicy::treat_as_unknown), token.range});
      initial_builder_->get_budget().charge_bytes(tokens.back().text.size());
    }
    return {tokens, {}};
  }

  [[nodiscard]] const Stage* find_stage(const std::string& name) const {
    for (size_t index = 0; index < stages_.size(); ++index) {
      if (stages_[index].name == to_lowercase(name) || std::to_string(index) == name) {
        return &stages_[index];
      }
    }
    return nullptr;
  }

  void start_stage(const DockerInstruction& instruction) {
    constexpr size_t k_max_stage_count = 256;
    const ParsedArguments arguments =
        parse_instruction_arguments(instruction, global_scope_.recipe.variables);
    const std::vector<ShellWord>& operands = arguments.operands;
    if (stages_.size() == k_max_stage_count) {
      throw ReadError(format_string("Dockerfile stage count exceeds {}", k_max_stage_count));
    }
    const std::string image = operands.empty() ? "" : operands[0].text;
    const Stage* base_stage = find_stage(image);
    if (base_stage != nullptr) base_stage->builder.charge_for_copy();
    stages_.push_back(base_stage == nullptr || image.empty() ? Stage{"", *initial_builder_}
                                                             : *base_stage);
    stages_.back().name = operands.size() > 2 ? to_lowercase(operands[2].text) : "";
    const std::string platform = arguments.get_last_value("--platform");
    const Cpu cpu = initial_builder_->get_cpu();
    if (!platform.empty() && !platform.contains(get_container_architecture(cpu)) &&
        !platform.contains(to_string(cpu))) {
      get_current_builder().report_unchecked(
          source_->make_evidence(arguments.get_values("--platform").back().range,
                                 "--platform=" + platform),
          format_string("the recipe was evaluated for {}", to_string(cpu)), true);
    }
    if (get_current_builder().recipe.image) return;
    get_current_builder().enter_image();
    get_current_builder().recipe.image = {
        image,
        source_->make_evidence(
            operands.empty() ? instruction.range : operands[0].range,
            "FROM " + (image.empty() ? std::string(trim(instruction.argument_text)) : image))};
    if (image.contains("nvidia/cuda:")) {
      get_current_builder().recipe.variables.values["CUDA_VERSION"] =
          Version(image.substr(image.rfind(':') + 1)).get_text();
    }
    if (image.contains("forge") || image.contains("micromamba")) {
      get_current_builder().conda_channels = {"conda-forge"};
    }
  }

  void set_variables(const DockerInstruction& instruction) {
    std::vector<RawWord> tokens = list_instruction_words(instruction, instruction.argument_text);
    const bool is_build_argument = instruction.name == "arg";
    std::vector<std::pair<std::string, ShellWord>> values;
    if (!is_build_argument && !tokens.empty() && !tokens[0].text.contains('=')) {
      tokens = {convert_legacy_assignment(tokens)};
    }
    for (const auto& [token, range] : tokens) {
      const std::string name = token.substr(0, token.find('='));
      const std::string* global_value =
          is_build_argument ? find_map_value(global_scope_.recipe.variables.values, name) : nullptr;
      const bool has_value = name.size() < token.size();
      // An ARG without a value takes the global value if there is one, and otherwise keeps the
      // stage's value.
      if (!has_value && (global_value == nullptr || global_value->empty()) &&
          get_current_builder().recipe.variables.values.contains(name)) {
        continue;
      }
      const ExpandedWord value =
          has_value ? expand_variables(
                          replace_all(token.substr(name.size() + 1), ";",
                                      token.contains("\"") || token.contains("'") ? ";" : "\\;"))
                    : ExpandedWord{global_value == nullptr ? "" : *global_value};
      values.emplace_back(name, ShellWord{value, range});
    }
    for (const auto& [name, value] : values) {
      get_current_builder().set_variable(
          name, value.text, value.is_certain,
          source_->make_evidence(value.range, name + "=" + value.text));
      if (stages_.empty()) continue;
      stages_.back().build_arguments.erase(name);
      if (is_build_argument) stages_.back().build_arguments.insert(name);
    }
  }

  void run_instruction(const DockerInstruction& instruction) {
    std::string script = instruction.argument_text;
    for (size_t offset = 0; (offset = script.find_first_not_of(" \t\\\n")) != std::string::npos &&
                            script.substr(offset, 2) == "--";) {
      const size_t length = std::min(script.find_first_of(" \t\n", offset), script.size()) - offset;
      apply_mount(
          expand_variables(script.substr(offset, length)).text,
          source_->make_evidence(drop_columns(instruction.range), script.substr(offset, length)));
      script.replace(offset, length, length, ' ');  // preserves the columns
    }
    run_script(
        {source_->name, source_->path, convert_exec_form(script), instruction.argument_start});
  }

  // Variables, functions and the working directory are scoped to one RUN instruction.
  void run_script(const SourceFile& script) {
    RecipeBuilder& builder = get_current_builder();
    const std::string working_directory = builder.recipe.variables.working_directory;
    builder.run_in_variable_scope([&] {
      builder.read_source(
          script, [&](const SourceFile& script_source) { read_script(builder, script_source); });
    });
    builder.recipe.variables.working_directory = working_directory;
    builder.functions.clear();
  }

  // A script outside the build context is assumed not to change a pinned framework.
  void run_startup_command(const DockerInstruction& instruction) {
    const std::string script = convert_exec_form(instruction.argument_text);
    bool should_interpret = script.contains(" install ");
    for (const auto& [token, range] : list_instruction_words(instruction, script)) {
      const std::string path = expand_variables(token).text;
      const bool is_script = path.ends_with(".sh") || path.ends_with(".py");
      const bool is_readable = (is_script && get_current_builder().read_file_prefix(path)) ||
                               !find_copied_program(get_current_builder(), path).empty();
      should_interpret = should_interpret || is_readable || contains_token("uv pixi", path);
      if (is_script && !is_readable) {
        get_current_builder().report_unchecked(source_->make_evidence(range, path),
                                               "that script was not read",
                                               Relevance::without_framework);
      }
    }
    if (should_interpret) {
      run_script({source_->name, source_->path, script, instruction.argument_start});
    }
  }

  void apply_mount(const std::string& option, const Evidence& origin) {
    std::map<std::string, std::string> mount_options{{"type", "bind"}, {"source", "."}};
    for (const std::string_view item :
         split_tokens(std::string_view(option).substr(option.find('=') + 1), ",")) {
      const std::string_view key = item.substr(0, item.find('='));
      mount_options[key == "src"                           ? "source"
                    : key == "dst" || key == "destination" ? "target"
                                                           : std::string(key)] =
          item.substr(item.find('=') + 1);
    }
    if (mount_options["type"] != "bind" || mount_options["target"].empty()) return;
    mount_options["from"].empty()
        ? get_current_builder().record_copy(mount_options["source"], mount_options["target"])
        : copy_from_stage(mount_options["from"], mount_options["source"], origin);
  }

  void apply_copy(const DockerInstruction& instruction) {
    const Evidence origin = source_->make_evidence(
        instruction.range,
        "COPY" + instruction.argument_text.substr(0, instruction.argument_text.find('\n')));
    if (instruction.argument_text.contains("<<")) {
      const RawCommand command =
          split_script("cat" + instruction.argument_text + "\n", instruction.range.begin).front();
      const RawWord& here_document = command.here_document;
      check_installer_configuration(get_current_builder(), command.words.back().text,
                                    here_document.text, origin);
      return get_current_builder().write_file(
          expand_variables(command.words.back().text).text,
          {source_->name, "", here_document.text, here_document.range.begin});
    }
    const ParsedArguments arguments =
        parse_instruction_arguments(instruction, get_current_builder().recipe.variables);
    const std::string source_stage = arguments.get_last_value("--from");
    for (size_t index = 0; index + 1 < arguments.operands.size(); ++index) {
      const std::string& path = arguments.operands[index].text;
      source_stage.empty() ? copy_from_context(path, arguments.operands.back().text, origin)
                           : copy_from_stage(source_stage, path, origin);
      if (to_lowercase(path).contains("cuda") || path.contains("cudnn") ||
          (!source_stage.empty() && path.contains("/usr/lib"))) {
        get_current_builder().recipe.is_self_contained = false;
      }
    }
  }

  void copy_from_context(const std::string& path, const std::string& destination,
                         const Evidence& origin) {
    get_current_builder().record_copy(path, destination);
    check_copied_configuration(get_current_builder(), path, destination, origin);
    static const Regex k_environment_path_pattern(
        R"((?:^|/)(?:\.?venv|site-packages|[\w-]*env\.tar[.\w]*)/?$)");
    if (k_environment_path_pattern.has_match(path)) {
      get_current_builder().report_unchecked(
          origin, "the packages in that environment were not read", true);
    }
  }

  // Any file copied from another stage may be a program that was compiled there.
  void import_compilations(const RecipeBuilder& other_builder) {
    for (Compilation compilation : other_builder.recipe.compilations) {
      compilation.is_from_other_stage = true;
      auto& compilations = get_current_builder().recipe.compilations;
      if (!std::ranges::contains(compilations, compilation.images, &Compilation::images)) {
        compilations.push_back(std::move(compilation));
      }
    }
    const SystemComponents* image =
        initial_builder_->get_catalogue().find_image(other_builder.recipe.image->name);
    if (image == nullptr || image->provided_components.contains(Component::nvcc)) {
      get_current_builder().merge_unchecked(other_builder);
    }
  }

  // Imports the package requests of `stage_name` if `path` looks like a package installation
  // directory.
  void copy_from_stage(const std::string& stage_name, const std::string& path,
                       const Evidence& origin) {
    static const Regex k_package_path_pattern(
        R"(env|conda|mamba|forge|python|-packages|\.local|wheel|\.whl|install|^/(?:usr/local(?:/lib)?|usr|opt|app)?/?$)");
    const Stage* source_stage = find_stage(stage_name);
    const bool has_packages = k_package_path_pattern.has_match(path) && !path.ends_with(".txt") &&
                              !path.ends_with("/micromamba");
    if (source_stage == nullptr && has_packages) {
      constexpr std::string_view k_reason =
          "the packages that are copied from this image were not evaluated";
      const SystemComponents* image = initial_builder_->get_catalogue().find_image(stage_name);
      image != nullptr && !image->packages.empty()
          ? get_current_builder().report_unchecked_version(origin, k_reason)
          : get_current_builder().report_unchecked(origin, k_reason,
                                                   Relevance::without_pinned_framework);
    }
    if (source_stage == nullptr || source_stage == &stages_.back()) return;
    source_stage->builder.charge_for_copy();
    import_compilations(source_stage->builder);
    if (!has_packages) {
      if (source_stage->builder.recipe.package_requests.empty()) return;
      return get_current_builder().report_unchecked(
          origin, "that path may contain the packages of its stage", Relevance::without_framework);
    }
    const Recipe& source_recipe = source_stage->builder.recipe;
    RecipeBuilder& destination_builder = get_current_builder();
    for (const PackageRequest& request : source_recipe.package_requests) {
      if (std::ranges::contains(destination_builder.recipe.package_requests, request.origin,
                                &PackageRequest::origin)) {
        continue;
      }
      destination_builder.recipe.package_requests.push_back(request);
      destination_builder.recipe.package_requests.back().step.index +=
          destination_builder.install_step + 1;
    }
    destination_builder.install_step += source_stage->builder.install_step + 1;
    if (!destination_builder.recipe.python) {
      destination_builder.recipe.python = source_recipe.python;
    }
    destination_builder.merge_unchecked(source_stage->builder);
    destination_builder.has_built_wheels =
        destination_builder.has_built_wheels || source_stage->builder.has_built_wheels;
    const SystemComponents* image =
        initial_builder_->get_catalogue().find_image(source_recipe.image->name);
    if (image == nullptr || !image->packages.empty() || image->vendor_build != nullptr) {
      destination_builder.report_unchecked(
          source_recipe.image->origin,
          "the packages that are copied from this image were not evaluated", true);
    }
  }

  const RecipeBuilder* initial_builder_;
  const SourceFile* source_;
  RecipeBuilder global_scope_;  // the state before the first FROM
  std::deque<Stage> stages_;
};

}  // namespace

void read_dockerfile(RecipeBuilder& builder, const SourceFile& source) {
  builder.recipe.kind = Recipe::Kind::dockerfile;
  DockerfileInterpreter interpreter(builder, source);
  for (const DockerInstruction& instruction : split_dockerfile(source)) {
    interpreter.apply_instruction(instruction);
  }
  builder = std::move(interpreter).finish_build();
}

}  // namespace cuvet
