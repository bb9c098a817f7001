#include "knowledge/gpus.hpp"

#include <charconv>

#include "knowledge/cuda.hpp"
#include "knowledge/gpu_name.hpp"
#include "knowledge/row_conversion.hpp"
#include "support/format.hpp"

namespace cuvet {
namespace {

struct GpuProduct {
  Gpu gpu;
  Strings aliases;
  std::span<const int> pci_ids;
};

struct GpuChip {
  Gpu gpu;
  int first_id = 0;
  int last_id = 0;
};

struct GpuTable {
  std::vector<GpuProduct> products;
  std::vector<GpuChip> chips;
};

GpuProduct make_gpu_product(const data::GpuRow& row) {
  return {.gpu = {std::string(row.name), parse_row_arch(row.cc)},
          .aliases = copy_strings(row.aliases),
          .pci_ids = row.pci};
}

GpuChip make_gpu_chip(const data::ChipRow& row) {
  return {{std::string(row.name), parse_row_arch(row.cc)}, row.first_id, row.last_id};
}

const GpuTable& get_gpu_table() {
  static const GpuTable k_table{convert_rows(data::k_gpus.gpus, make_gpu_product),
                                convert_rows(data::k_gpus.chips, make_gpu_chip)};
  return k_table;
}

std::optional<int> parse_pci_id(std::string_view text) {
  if (!text.starts_with("10de:") && !text.starts_with("0x")) return std::nullopt;
  text.remove_prefix(text.find_first_of(":x") + 1);
  // nvidia-smi prints the device id followed by the vendor id: 0x220410DE.
  if (text.size() == 8 && text.ends_with("10de")) text.remove_suffix(4);
  int id = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), id, 16);
  return error == std::errc() && end == text.end() ? std::optional(id) : std::nullopt;
}

std::optional<Gpu> find_gpu_by_compute_capability(const std::string& text) {
  const auto arch = Arch::parse(text);
  if (!arch || arch->number < 20) return std::nullopt;
  const GpuGeneration* generation = find_generation(*arch);
  // A bare number such as 100 or 250 could also be part of a product name.
  if (generation == nullptr && text == arch->get_label()) return std::nullopt;
  const Arch base_arch{generation == nullptr ? arch->number : generation->arch.number};
  return Gpu{base_arch.get_sm_name(), base_arch};
}

// The products with the lowest cost up to `max_cost`, in table order.
template <typename CostFunction>
std::vector<const GpuProduct*> find_lowest_cost_products(const CostFunction& compute_cost,
                                                         size_t max_cost) {
  std::vector<const GpuProduct*> best_products;
  for (const GpuProduct& product : get_gpu_table().products) {
    size_t cost = compute_cost(GpuName(product.gpu.name));
    for (const std::string& alias : product.aliases) {
      cost = std::min(cost, compute_cost(GpuName(alias)));
    }
    if (cost > max_cost) continue;
    if (cost < max_cost) best_products.clear();
    max_cost = cost;
    best_products.push_back(&product);
  }
  return best_products;
}

Strings format_product_labels(const std::vector<const GpuProduct*>& products) {
  Strings labels;
  for (const GpuProduct* product : products) {
    append_unique(labels,
                  format_string("{} ({})", product->gpu.name, product->gpu.arch.format_dotted()));
  }
  return labels;
}

GpuMatch find_gpu_by_name(const GpuName& query) {
  const auto matching_products =
      find_lowest_cost_products([&](const GpuName& name) { return query.compute_match_cost(name); },
                                GpuName::k_no_match_cost - 1);
  if (matching_products.empty()) {
    const auto similar_products =
        find_lowest_cost_products([&](const GpuName& name) { return query.compute_distance(name); },
                                  GpuName::k_max_suggestion_distance);
    return {.suggestions = format_product_labels(similar_products)};
  }
  const Gpu& first = matching_products.front()->gpu;
  const auto has_different_arch = [&](const GpuProduct* product) {
    return product->gpu.arch != first.arch;
  };
  if (std::ranges::any_of(matching_products, has_different_arch)) {
    return {.suggestions = format_product_labels(matching_products), .is_ambiguous = true};
  }
  return {.gpu = first};
}

}  // namespace

std::optional<Gpu> find_gpu_by_pci_id(int device_id) {
  for (const GpuProduct& product : get_gpu_table().products) {
    if (contains(product.pci_ids, device_id)) return product.gpu;
  }
  for (const GpuChip& chip : get_gpu_table().chips) {
    if (device_id >= chip.first_id && device_id <= chip.last_id) return chip.gpu;
  }
  return std::nullopt;
}

GpuMatch find_gpu(std::string_view query) {
  constexpr size_t k_max_name_length = 200;
  const std::string text = to_lowercase(trim(query.substr(0, k_max_name_length)));
  if (const auto gpu = find_gpu_by_compute_capability(text)) return {.gpu = gpu};
  if (const auto id = parse_pci_id(text)) return {.gpu = find_gpu_by_pci_id(*id)};

  const GpuName name(text);
  GpuMatch match = find_gpu_by_name(name);
  if (match.gpu || match.is_ambiguous) return match;
  for (const GpuChip& chip : get_gpu_table().chips) {
    if (to_lowercase(chip.gpu.name) == text) return {.gpu = chip.gpu};
  }
  return match;
}

MarketSegment get_market_segment(const Gpu& gpu) {
  if (gpu.name == gpu.arch.get_sm_name()) return MarketSegment::unknown;
  const Strings desktop_patterns{"*geforce*", "*titan*", "*quadro*", "*rtx*",
                                 "*jetson*",  "*gb10*",  "*spark*",  "t[0-9]*00*"};
  return matches_any_glob(desktop_patterns, to_lowercase(gpu.name)) && !gpu.name.contains("Server")
             ? MarketSegment::desktop
             : MarketSegment::data_centre;
}

}  // namespace cuvet
