#include "analysis/link_errors.hpp"

#include "knowledge/libraries.hpp"
#include "support/format.hpp"

namespace cuvet {
namespace {

bool defines_missing_name(const Binary& binary, const LinkError& link_error) {
  return link_error.is_version
             ? contains(binary.linkage.versions_defined, link_error.missing_name)
             : contains(binary.linkage.export_hashes, compute_symbol_hash(link_error.missing_name));
}

const FileCandidate* find_alternative_provider(const LoadedObject& provider,
                                               const LinkError& link_error) {
  const auto found = std::ranges::find_if(provider.shadowed, [&](const FileCandidate& candidate) {
    return defines_missing_name(*candidate.binary, link_error);
  });
  return found == provider.shadowed.end() ? nullptr : &*found;
}

void assign_provider(const Root& root, LinkError& link_error) {
  const Library* library = find_library_by_symbol(link_error.missing_name);
  const Framework* framework = find_framework_by_symbol(link_error.missing_name);
  for (const LoadedObject& object : root.process.get_objects()) {
    if (&object == link_error.object) continue;
    if (const FileCandidate* alternative = find_alternative_provider(object, link_error)) {
      link_error.provider = &object;
      link_error.alternative = alternative;
      return;
    }
    const std::string name = object.get_binary().get_name();
    const bool is_expected_provider =
        (library != nullptr && find_library(name) == library) ||
        (framework != nullptr && find_framework_by_library(name) == framework);
    if (is_expected_provider && link_error.provider == nullptr) link_error.provider = &object;
  }
}

// The full set of loaded objects is known only for a known framework. For other roots, an undefined
// symbol is an error only if the library that should define it is loaded.
std::optional<LinkError> find_symbol_error(const Root& root, const LoadedObject& object,
                                           const ObjectUsage& usage) {
  const bool are_all_objects_known =
      root.kind == Root::Kind::framework && root.process.has_program();
  const auto has_known_provider = [](const std::string& name) {
    return find_library_by_symbol(name) != nullptr || find_framework_by_symbol(name) != nullptr;
  };
  Strings symbols = object.undefined_symbols;
  std::ranges::stable_partition(symbols, has_known_provider);
  constexpr size_t k_max_symbols_checked = 16;
  for (size_t i = 0; i < std::min(symbols.size(), k_max_symbols_checked); ++i) {
    LinkError link_error{.object = &object,
                         .feature = usage.feature,
                         .missing_name = symbols[i],
                         .other_missing_count = symbols.size() - 1};
    assign_provider(root, link_error);
    if (link_error.provider == nullptr && !are_all_objects_known) continue;
    const Framework* framework = find_framework_by_symbol(link_error.missing_name);
    if (root.base && framework == root.base->framework && link_error.alternative == nullptr) {
      link_error.source = LinkErrorSource::framework;
    }
    if (link_error.provider != nullptr &&
        is_system_library(link_error.provider->get_binary().get_name())) {
      link_error.source = LinkErrorSource::system;
    }
    return link_error;
  }
  return std::nullopt;
}

}  // namespace

std::string LinkError::format_symptom() const {
  if (!is_version) {
    return format_string("{}: undefined symbol: {}", get_file_name(object->file.path),
                         missing_name);
  }
  return format_string("{}: version `{}' not found", provider->get_binary().get_name(),
                       missing_name);
}

std::vector<LinkError> find_link_errors(const Root& root, LinkErrorSource source) {
  std::vector<LinkError> link_errors;
  root.for_each_object([&](const LoadedObject& object, const ObjectUsage& usage) {
    for (const MissingSymbolVersion& missing_version : object.missing_versions) {
      const LoadedObject& provider = root.process.get_objects()[missing_version.provider_index];
      LinkError link_error{.source = is_system_library(provider.get_binary().get_name())
                                         ? LinkErrorSource::system
                                         : LinkErrorSource::library,
                           .object = &object,
                           .feature = usage.feature,
                           .missing_name = missing_version.version,
                           .is_version = true,
                           .provider = &provider};
      link_error.alternative = find_alternative_provider(provider, link_error);
      if (link_error.source == source) link_errors.push_back(std::move(link_error));
    }
    // The loader stops at a missing version, before it resolves symbols.
    if (object.undefined_symbols.empty() || !object.missing_versions.empty()) return;
    if (const auto link_error = find_symbol_error(root, object, usage);
        link_error && link_error->source == source) {
      link_errors.push_back(*link_error);
    }
  });
  return link_errors;
}

bool is_for_another_cuda(const Root& root, const std::string& soname) {
  if (!root.base) return false;
  if (root.base->is_cpu_only) return find_framework_by_library(soname) == root.base->framework;
  const Library* library = find_nvidia_library(soname);
  const std::string expected =
      library == nullptr ? "" : library->get_soname_suffix(root.base->cuda);
  return !expected.empty() && !soname.ends_with(".so." + expected);
}

}  // namespace cuvet
