#include "report/node_text.hpp"

#include "compare/properties.hpp"

namespace cuvet {
namespace {

void write_live_test_results(TerminalWriter& writer, const std::vector<LiveTestResult>& results) {
  std::map<LiveTestResult::Kind, Strings> passed_gpus;
  uint64_t module_count = 0;
  for (const LiveTestResult& result : results) {
    if (!result.has_passed()) continue;
    append_unique(passed_gpus[result.kind], result.gpu_uuid);
    if (result.kind == LiveTestResult::Kind::module) ++module_count;
  }
  Strings parts;
  const auto add_summary = [&](LiveTestResult::Kind kind, const std::string& description) {
    if (passed_gpus.contains(kind)) {
      parts.push_back(description + " on " + format_count(passed_gpus[kind].size(), "GPU"));
    }
  };
  add_summary(LiveTestResult::Kind::kernel, "a kernel ran");
  add_summary(LiveTestResult::Kind::module, format_count(module_count, "module") + " loaded");
  add_summary(LiveTestResult::Kind::matmul, "cuBLAS multiplied correctly");
  if (parts.empty()) return;
  writer.write_blank_line();
  writer.write_paragraph({{"live: ", TextStyle::success}}, {join(parts, "; ")});
}

}  // namespace

void write_node(TerminalWriter& writer, const Node& node, bool verbose) {
  if (verbose) {
    std::vector<StyledLine> rows;
    for (const Property& property : list_properties(node)) {
      rows.push_back({property.name, property.value});
    }
    writer.write_blank_line();
    writer.write_paragraph({{"The machine", TextStyle::bold}, ":"});
    writer.write_table(4, rows);
  }
  write_live_test_results(writer, node.live_test_results);
}

}  // namespace cuvet
