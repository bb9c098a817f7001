#include "knowledge/gpu_name.hpp"

#include <array>

namespace cuvet {
namespace {

using namespace std::string_view_literals;

// A token must precede any token that is its prefix.
constexpr std::array k_gpu_brands{"geforce"sv, "quadro"sv, "tesla"sv, "jetson"sv,
                                  "rtx"sv,     "gtx"sv,    "gt"sv};
constexpr std::array k_gpu_families{"titan"sv, "dgx"sv,    "agx"sv, "pro"sv,
                                    "orin"sv,  "xavier"sv, "ada"sv};
constexpr std::array k_model_suffixes{"super"sv, "ti"sv, "ada"sv, "pcie"sv, "nvl"sv, "sxm"sv};
// Users write "RTX 6000" for the Quadro, Ada and PRO models alike.
constexpr std::array k_optional_model_tokens{"ada"sv, "pro"sv};
constexpr std::array k_ignored_name_tokens{
    "nvidia"sv,     "corporation"sv, "gpu"sv,      "laptop"sv, "mobile"sv,   "notebook"sv,
    "with"sv,       "max"sv,         "maxq"sv,     "q"sv,      "design"sv,   "edition"sv,
    "generation"sv, "gen"sv,         "pcie"sv,     "pci"sv,    "nvl"sv,      "nvlink"sv,
    "server"sv,     "workstation"sv, "lhr"sv,      "oem"sv,    "founders"sv, "fe"sv,
    "developer"sv,  "kit"sv,         "devkit"sv,   "dgxs"sv,   "hgx"sv,      "tensor"sv,
    "core"sv,       "graphics"sv,    "lovelace"sv, "mig"sv,    "superchip"sv};
// These can distinguish two products but are usually redundant, so they are optional like brands.
constexpr std::array k_generation_names{"kepler"sv, "maxwell"sv, "pascal"sv, "volta"sv,
                                        "turing"sv, "ampere"sv,  "hopper"sv, "blackwell"sv};

// Memory, form factor, a count, or a MIG or vGPU profile: 80gb, 96g, sxm4, hbm3e, 8x, 1g, 24q.
bool is_ignored_token(std::string_view token) {
  const size_t digit_count = token.find_first_not_of("0123456789");
  const std::string_view unit =
      digit_count == 0 || digit_count == std::string_view::npos ? "" : token.substr(digit_count);
  return unit == "gb" || unit == "gib" || unit == "g" ||
         ((unit == "q" || unit == "c") && digit_count <= 2) || (unit == "x" && digit_count == 1) ||
         token.starts_with("sxm") || token.starts_with("hbm") || token.starts_with("gddr") ||
         contains(k_ignored_name_tokens, token);
}

size_t count_missing_tokens(const Strings& tokens, const Strings& available_tokens) {
  return std::ranges::count_if(
      tokens, [&](const auto& token) { return !contains(available_tokens, token); });
}

}  // namespace

GpuName::GpuName(std::string_view text) {
  std::string normalized = to_lowercase(text);
  std::ranges::replace_if(normalized, [](char c) { return !is_letter(c) && !is_digit(c); }, ' ');
  normalized = replace_all(normalized + " ", " gb ", "gb ");
  for (const std::string_view token : split_tokens(normalized)) add_token(token);
}

void GpuName::add_token(std::string_view token) {
  if (token.empty() || is_ignored_token(token)) return;
  if (token.starts_with("nvidia")) return add_token(token.substr(6));
  for (const std::string_view brand : k_gpu_brands) {
    if (!token.starts_with(brand)) continue;
    brand_tokens_.emplace_back(brand);
    return add_token(token.substr(brand.size()));
  }
  for (const std::string_view family : k_gpu_families) {
    if (!token.starts_with(family)) continue;
    model_tokens_.emplace_back(family);
    return add_token(token.substr(family.size()));
  }
  for (const std::string_view suffix : k_model_suffixes) {
    if (token.size() == suffix.size() || !token.ends_with(suffix)) continue;
    add_token(token.substr(0, token.size() - suffix.size()));
    return add_token(suffix);
  }
  // Joins "A 100" and "MX 150" into one token.
  if (is_digit(token[0]) && !model_tokens_.empty() && model_tokens_.back().size() <= 2 &&
      model_tokens_.back() != "ti" && std::ranges::all_of(model_tokens_.back(), is_letter)) {
    model_tokens_.back() += token;
  } else {
    (contains(k_generation_names, token) ? brand_tokens_ : model_tokens_).emplace_back(token);
  }
}

size_t GpuName::compute_match_cost(const GpuName& product) const {
  if (model_tokens_.empty() || count_missing_tokens(model_tokens_, product.model_tokens_) != 0) {
    return k_no_match_cost;
  }
  const size_t omitted_count = count_missing_tokens(product.model_tokens_, model_tokens_);
  const bool is_other_product =
      std::ranges::any_of(product.model_tokens_, [&](const std::string& token) {
        return !contains(model_tokens_, token) && !contains(k_optional_model_tokens, token);
      });
  const bool is_full_name = omitted_count == 0 && !brand_tokens_.empty() &&
                            count_missing_tokens(product.brand_tokens_, brand_tokens_) == 0;
  return (is_other_product ? 100 : 0) +
         count_missing_tokens(brand_tokens_, product.brand_tokens_) * 2 + (is_full_name ? 0 : 1);
}

size_t GpuName::compute_distance(const GpuName& product) const {
  if (model_tokens_.empty()) return k_no_match_cost;
  const size_t edit_count =
      compute_edit_distance(join(model_tokens_, ""), join(product.model_tokens_, ""));
  return count_missing_tokens(product.model_tokens_, model_tokens_) == 0
             ? std::min<size_t>(edit_count, 1)
             : edit_count;
}

}  // namespace cuvet
