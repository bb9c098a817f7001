#include "resolve/variants.hpp"

#include <set>

#include "knowledge/cuda.hpp"
#include "knowledge/frameworks.hpp"
#include "support/regex.hpp"
#include "support/text.hpp"

namespace cuvet {
namespace {

// A number without a tag: 80 in kernels_80.so, or 12.1 in lib/12.1/kernels.so.
bool is_architecture_or_release(std::string_view number) {
  const std::string digits = replace_all(std::string(trim(number, "af")), ".", "");
  return std::ranges::any_of(get_cuda_table().generations,
                             [&](const GpuGeneration& generation) {
                               return digits == std::to_string(generation.arch.number);
                             }) ||
         std::ranges::any_of(get_cuda_table().releases, [&](const CudaRelease& release) {
           return release.version.major() >= 10 &&
                  (digits == std::to_string(release.version.major()) ||
                   digits == replace_all(release.version.get_text(), ".", ""));
         });
}

Regex make_tag_pattern() {
  Strings tags{"sm",    "compute", "arch", "cc", "cu",     "cuda",
               "cudnn", "cpython", "cp",   "py", "python", "abi"};
  for (const Framework& framework : get_framework_table().frameworks) {
    tags.append_range(framework.file_name_tags);
  }
  return Regex("(?:" + join(tags, "|") + ")[-.]?v?$");
}

bool ends_with_tag(std::string_view text) {
  static const Regex k_tag = make_tag_pattern();
  constexpr size_t k_max_tag_size = 12;
  return k_tag.has_match(text.substr(text.size() - std::min(text.size(), k_max_tag_size)));
}

}  // namespace

std::string make_variant_key(const std::string& path) {
  static const Regex k_number(R"(\d+(?:\.\d+)*(?:[af]\b)?)");
  constexpr size_t k_max_number_count = 256;
  // `\b` does not match before an underscore.
  const std::string stem =
      replace_all(path.substr(0, path.find(".so", path.rfind('/') + 1)), "_", "-");
  std::string key;
  size_t position = 0;
  for (const std::string_view number : k_number.find_captures(stem, k_max_number_count)) {
    const size_t start = number.data() - stem.data();
    const std::string_view preceding_text =
        std::string_view(stem).substr(position, start - position);
    position = start + number.size();
    const bool is_standalone = (start == 0 || !is_letter(stem[start - 1])) &&
                               (position == stem.size() || !is_letter(stem[position]));
    // The 1 of cuda_12_1, and not the 64 of sm90_64.
    const bool continues_tag = preceding_text == "-" && key.ends_with('*') && number.size() == 1;
    const bool is_variant = ends_with_tag(preceding_text) || continues_tag ||
                            (is_standalone && is_architecture_or_release(number));
    key.append(preceding_text).append(is_variant ? "*" : number);
  }
  return key.append(stem.substr(position));
}

Strings make_variant_keys(const std::vector<FileCandidate>& files) {
  const auto remove_digits = [](std::string text) {
    std::erase_if(text, is_digit);
    return text;
  };
  const auto make_family_key = [&](const FileCandidate& file) {
    return remove_digits(file.path + " " + join(file.binary->linkage.needed, " "));
  };
  std::map<std::string, std::set<Strings>> dependency_lists;
  for (const FileCandidate& file : files) {
    dependency_lists[make_family_key(file)].insert(file.binary->linkage.needed);
  }
  Strings keys;
  for (const FileCandidate& file : files) {
    const bool links_other_versions = dependency_lists[make_family_key(file)].size() > 1;
    keys.push_back(links_other_versions ? remove_digits(file.path) : make_variant_key(file.path));
  }
  return keys;
}

bool has_variant_tag(const std::string& path) {
  return matches_any_glob({"*sm[0-9]*", "*sm_[0-9]*", "*cu[0-9]*", "*cuda[0-9]*",
                           "*cuda[-_][0-9v]*", "*compute_[0-9]*"},
                          replace_all(to_lowercase(path), "/", " "));
}

}  // namespace cuvet
