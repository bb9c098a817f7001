#include "knowledge/builds.hpp"

#include "knowledge/frameworks.hpp"
#include "knowledge/indexes.hpp"

namespace cuvet {
namespace {

// Maps conda's cuda113 to cu113, and nv23.03 to pip's spelling nv23.3.
std::string normalize_variant(const std::string& variant) {
  return replace_all(replace_all(variant, "cuda", "cu"), ".0", ".");
}

// A yanked patch release has no row, so a pin on it resolves to the next patch release.
bool is_yanked_patch_substitute(const Build& build, const Requirement& requirement) {
  if (build.framework == nullptr || build.version.major() == 0 ||
      !requirement.range.get_text().starts_with("==")) {
    return false;
  }
  const Version requested_version = requirement.range.get_lower_bound();
  if (requested_version.major() != build.version.major() ||
      requested_version.minor() != build.version.minor() || requested_version >= build.version) {
    return false;
  }
  return std::ranges::none_of(*build.package_builds, [&](const Build& other) {
    return other.version >= requested_version && other.version < build.version;
  });
}

// Returns null if only the framework's own publisher hosts `release`.
const VendorIndex* find_third_party_index(const Release& release) {
  for (const PackageIndex& index : release.indexes) {
    const VendorIndex* vendor = find_vendor_index(index);
    if (vendor != nullptr && !vendor->third_party.empty()) return vendor;
  }
  return nullptr;
}

}  // namespace

std::string Build::get_label() const {
  const bool shows_variant = !release->variant.empty();
  return package + " " + version_text + (shows_variant ? "+" + release->variant : "");
}

std::string Build::get_framework_label() const {
  const VendorIndex* index = find_third_party_index(*release);
  return index == nullptr ? framework->name : index->third_party + "'s " + framework->name;
}

bool Build::is_on_index(const PackageIndex& index) const {
  if (index.variant) {
    return *index.variant == release->variant &&
           contains(release->indexes, PackageIndex{index.kind, index.name});
  }
  if (!contains(release->indexes, index)) return false;
  const VendorIndex* vendor = find_vendor_index(index);
  return vendor == nullptr || !vendor->combined_page_end ||
         (release->base_version ? release->base_version : version) < vendor->combined_page_end;
}

bool Build::is_third_party() const {
  return find_third_party_index(*release) != nullptr;
}

PackageIndex Build::get_specific_index() const {
  for (const PackageIndex& index : release->indexes) {
    const VendorIndex* vendor = find_vendor_index(index);
    if (vendor != nullptr && vendor->has_variant_pages()) {
      return {index.kind, index.name, release->variant};
    }
  }
  return release->indexes.front();
}

bool Build::supports_python(const Version& python) const {
  const Strings& supported_pythons = release->python_versions;
  if (!python || supported_pythons.empty()) return true;
  return supported_pythons.back().ends_with('+') ? python >= Version(supported_pythons.back())
                                                 : contains(supported_pythons, python.get_text());
}

bool Build::satisfies_requirement(const Requirement& requirement) const {
  const bool is_in_range =
      requirement.range.contains(version, std::max(parse_suffix_order(version_text), 0));
  if (!is_in_range && !is_yanked_patch_substitute(*this, requirement)) return false;
  if (!requirement.variant.empty() &&
      normalize_variant(requirement.variant) != normalize_variant(release->variant)) {
    return false;
  }
  // A row without .postN also covers its post-releases. Nightly builds and release candidates have
  // no rows.
  const std::string exact_version = requirement.get_exact_version();
  const std::string suffix = exact_version.substr(Version(exact_version).get_text().size());
  const std::string build_suffix = version_text.substr(version.get_text().size());
  if (exact_version.empty() || suffix == build_suffix) return true;
  return suffix.starts_with(".post") && build_suffix.empty() &&
         !std::ranges::contains(*package_builds, exact_version, &Build::version_text);
}

std::vector<Requirement> Build::get_requirements(const Strings& extras) const {
  Strings requirement_texts = release->requirements;
  for (const std::string& extra : extras) {
    if (const Strings* extra_requirements = find_map_value(release->extras, extra)) {
      requirement_texts.append_range(*extra_requirements);
    }
  }
  std::vector<Requirement> parsed_requirements;
  for (const std::string& text : requirement_texts) {
    parsed_requirements.push_back(parse_requirement(replace_all(text, "{version}", version_text)));
  }
  return parsed_requirements;
}

Build make_build(const std::string& package, std::string_view version, const Release& release,
                 const std::vector<Build>& package_builds) {
  const std::string canonical_package(resolve_package_alias(package));
  return {.package = package,
          .canonical_package = canonical_package,
          .version_text = std::string(version),
          .version = Version(version),
          .release = &release,
          .framework = find_framework_by_package(canonical_package),
          .package_builds = &package_builds};
}

std::vector<CodeImage> parse_target_images(std::string_view targets) {
  std::vector<CodeImage> images;
  for (const std::string_view token : split_tokens(targets, " ;")) {
    const bool is_ptx = token.starts_with("ptx");
    const auto arch = Arch::parse(token.substr(0, token.find('+')).substr(is_ptx ? 3 : 0));
    if (!arch) return {};
    if (!is_ptx) images.push_back({.arch = *arch});
    if (is_ptx || token.ends_with("+PTX")) {
      images.push_back({.kind = ImageKind::ptx, .arch = *arch});
    }
  }
  return images;
}

}  // namespace cuvet
