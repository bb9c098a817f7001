#include "report/gpu_support_text.hpp"

#include "support/format.hpp"

namespace cuvet {
namespace {

TextSpan make_support_cell(SupportLevel support_level) {
  if (support_level == SupportLevel::native) return {"native", TextStyle::success};
  return support_level == SupportLevel::jit ? TextSpan("JIT", TextStyle::warning)
                                            : TextSpan("none", TextStyle::dim);
}

TextSpan make_driver_cell(const GenerationSupport& row) {
  if (row.support_level == SupportLevel::unsupported) {
    return {row.rule == RuleId::no_kernel_image ? "" : format_string("({})", to_string(*row.rule)),
            TextStyle::dim};
  }
  const MinimumDriver& minimum_driver = row.minimum_driver;
  if (!minimum_driver.driver) return {row.generation.is_tegra ? "JetPack's" : "any"};
  const int last_driver = row.generation.last_driver_branch;
  const std::string range =
      last_driver == 0 ? minimum_driver.to_string()
                       : format_string("{}, up to {}", minimum_driver.to_string(), last_driver);
  return row.rejected_driver
             ? TextSpan(format_string("{}, so not {}", range, row.rejected_driver.get_text()),
                        TextStyle::error)
             : TextSpan(range);
}

std::string format_generation_example(const GpuGeneration& generation) {
  return generation.examples.empty() ? generation.arch.format_dotted()
                                     : format_string("{} ({})", split(generation.examples, ",")[0],
                                                     generation.arch.format_dotted());
}

Strings format_support_ranges(const std::vector<GenerationSupport>& gpu_support,
                              SupportLevel support_level) {
  Strings ranges;
  for (size_t first = 0; first < gpu_support.size(); ++first) {
    if (gpu_support[first].support_level != support_level) continue;
    size_t last = first;
    while (last + 1 < gpu_support.size() && gpu_support[last + 1].support_level == support_level) {
      ++last;
    }
    const std::string start = format_generation_example(gpu_support[first].generation);
    ranges.push_back(last == first ? start
                                   : start + " to " +
                                         format_generation_example(gpu_support[last].generation));
    first = last;
  }
  return ranges;
}

}  // namespace

void write_support_table(TerminalWriter& writer,
                         const std::vector<GenerationSupport>& gpu_support) {
  std::vector<StyledLine> rows{{{"CC", TextStyle::bold},
                                {"Generation", TextStyle::bold},
                                {"Examples", TextStyle::bold},
                                {"Code", TextStyle::bold},
                                {"Minimum driver", TextStyle::bold}}};
  for (const GenerationSupport& row : gpu_support) {
    rows.push_back({row.generation.arch.format_dotted(), row.generation.name,
                    row.generation.examples, make_support_cell(row.support_level),
                    make_driver_cell(row)});
  }
  writer.write_table(2, rows, "r");
}

void write_support_ranges(TerminalWriter& writer,
                          const std::vector<GenerationSupport>& gpu_support) {
  const Strings native = format_support_ranges(gpu_support, SupportLevel::native);
  const Strings jit = format_support_ranges(gpu_support, SupportLevel::jit);
  if (!native.empty()) {
    writer.write_paragraph({{"GPUs supported natively: ", TextStyle::bold}}, {join(native, ", ")});
  }
  if (!jit.empty()) {
    writer.write_paragraph({{"GPUs supported by JIT:   ", TextStyle::bold}}, {join(jit, ", ")});
  }
}

}  // namespace cuvet
