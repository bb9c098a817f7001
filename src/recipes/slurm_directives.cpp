// Parses the GPU requests in the #SBATCH directives of a Slurm script.

#include "recipes/commands.hpp"

namespace cuvet {
namespace {

// The GPU request of one sbatch option. A later occurrence of the option replaces it.
struct GpuRequest {
  bool has_gpu = false;
  std::string type;
};

// `value` is `[type:]count`, or a type alone.
GpuRequest parse_gpu_count(std::string_view value) {
  const auto fields = split(value, ":=");
  const bool has_type = !fields[0].empty() && !std::ranges::all_of(fields[0], is_digit);
  return {fields.back() != "0", std::string(has_type ? fields[0] : "")};
}

// `list` is `name[:type][:count],...`
GpuRequest parse_gres_list(std::string_view list) {
  for (std::string_view entry : split_tokens(list, ",")) {
    if (entry.starts_with("gres:") || entry.starts_with("gres/")) entry.remove_prefix(5);
    const std::string_view name = entry.substr(0, entry.find_first_of(":="));
    if (!contains_token("gpu mps shard", name)) continue;
    GpuRequest request = parse_gpu_count(entry.substr(std::min(name.size() + 1, entry.size())));
    if (request.has_gpu) return request;
  }
  return {};
}

std::map<std::string, GpuRequest> parse_gpu_requests(std::string_view options_text) {
  std::vector<ShellWord> tokens;
  for (const std::string_view token : split_tokens(options_text, " \t")) {
    tokens.push_back({{replace_all(replace_all(std::string(token), "\"", ""), "'", "")}});
  }
  const ParsedArguments arguments(
      tokens, {"--gres -G --gpus --gpus-per-node --gpus-per-task --gpus-per-socket "
               "--tres-per-task -J -p -A -o -e -t -w -x -C -q -D"});
  std::map<std::string, GpuRequest> requests;
  for (const auto& [name, value] : arguments.options) {
    if (name == "--gres" || name.starts_with("--tres-per-")) {
      requests[name] = parse_gres_list(value.text);
    } else if (name == "-G" || name.starts_with("--gpus")) {
      requests[name == "-G" ? "--gpus" : name] = parse_gpu_count(value.text);
    } else if (name == "--exclusive") {
      // With `=user`, `=mcs` or `=topo` the job is allocated only the resources that it requests.
      requests[name] = {value.text.empty() || contains_token("exclusive allocation", value.text)};
    }
  }
  return requests;
}

}  // namespace

// Slurm reads directives up to the first command.
BatchJob read_batch_directives(const SourceFile& source) {
  constexpr std::string_view k_directive_prefix = "#SBATCH";
  BatchJob job;
  std::map<std::string, GpuRequest> requests;
  bool is_in_header = true;
  SourceCursor cursor(source.text, source.start);
  for (std::string_view line : split(source.text, "\n")) {
    is_in_header = is_in_header && (trim(line).empty() || trim(line).starts_with('#'));
    if (!line.starts_with(k_directive_prefix)) continue;
    line = line.substr(0, line.find(" #"));
    const Evidence origin = source.make_evidence(cursor.find_range(trim(line)), line);
    if (job.gpu_request_origin.location.name.empty()) job.gpu_request_origin = origin;
    for (auto& [option, request] : parse_gpu_requests(line.substr(k_directive_prefix.size()))) {
      if (!request.type.empty()) job.gpu_type = request.type;
      if (is_in_header && requests[option].has_gpu && !request.has_gpu) {
        job.gpu_request_origin = {origin.location,
                                  origin.text + "; it replaces the earlier " + option};
      }
      if (!is_in_header && request.has_gpu) {
        job.gpu_request_origin = {origin.location,
                                  origin.text + "; after the first command, so Slurm ignores it"};
      }
      if (is_in_header) requests[option] = std::move(request);
    }
  }
  job.requests_gpu =
      std::ranges::any_of(requests, [](const auto& entry) { return entry.second.has_gpu; });
  return job;
}

}  // namespace cuvet
