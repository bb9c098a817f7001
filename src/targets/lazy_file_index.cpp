#include "targets/lazy_file_index.hpp"

#include "binary/summary.hpp"
#include "knowledge/libraries.hpp"
#include "support/parallel.hpp"
#include "targets/loader_setup.hpp"

namespace cuvet {
namespace {

bool is_word_character(char c) {
  return is_letter(c) || is_digit(c) || c == '_';
}

std::string extract_text_after_key(std::string_view text, std::string_view key) {
  for (size_t offset = text.find(key); offset != std::string_view::npos;
       offset = text.find(key, offset + 1)) {
    const std::string_view rest = text.substr(offset + key.size());
    if (offset > 0 && is_word_character(text[offset - 1])) continue;
    if (!rest.empty() && is_word_character(rest[0])) continue;
    // Python's `__all__` also lists the keys.
    const size_t line_start = text.rfind('\n', offset) + 1;
    if (text.substr(line_start).starts_with("__all__")) continue;
    constexpr size_t k_max_text_size = 200;
    return std::string(trim(rest.substr(0, std::min(rest.find('\n'), k_max_text_size))));
  }
  return "";
}

// A file name such as libcublas.so.12.4.5.8 has a more precise version than the soname.
Version parse_file_name_version(const Binary& binary) {
  const Version version = parse_soname_version(get_file_name(binary.path));
  return version.size() >= 3 ? version : Version();
}

}  // namespace

void LazyFileIndex::register_wheel_versions(const Target& target) {
  if (!target.environment) return;
  for (const Package& package : target.environment->packages) {
    if (find_library_by_package(package.name) == nullptr) continue;
    for (const PackageFile& file : package.binaries) {
      wheel_files_.emplace(get_file_name(file.path), std::pair(file, package.get_version()));
    }
  }
}

const DirectoryListing& LazyFileIndex::get_directory(const std::string& path) {
  const auto [entry, is_new] = get_mutable_inventory().directories.try_emplace(path);
  DirectoryListing& listing = entry->second;
  if (!is_new) return listing;
  try {
    if (!tree_->get_status(path)) return listing;
    listing.path = tree_->get_real_path(path).value_or("");
    if (listing.path != path) {
      listing = get_directory(listing.path);
    } else {
      for (DirectoryEntry& directory_entry : tree_->list_directory(path)) {
        listing.names.push_back(std::move(directory_entry.name));
      }
    }
  } catch (const ReadError& error) {
    listing.error = error.what();
  }
  return listing;
}

void LazyFileIndex::prefetch_binaries(const Strings& paths) {
  std::vector<Binary*> unread;
  for (const std::string& path : paths) {
    const auto [real_path, is_new_path] = get_mutable_inventory().real_paths.try_emplace(path);
    if (!is_new_path) continue;
    Binary binary;
    try {
      if (!tree_->get_status(path)) continue;
      real_path->second = tree_->get_real_path(path).value_or(path);
    } catch (const ReadError& error) {
      real_path->second = path;
      record_read_error(binary, error);
    }
    binary.path = real_path->second;
    const auto [entry, is_new] =
        get_mutable_inventory().binaries.try_emplace(real_path->second, std::move(binary));
    if (is_new && entry->second.error.empty()) unread.push_back(&entry->second);
  }
  parallel_for_io(unread.size(), [&](size_t index) {
    *unread[index] = read_binary_headers(*tree_, unread[index]->path);
  });
  for (Binary* binary : unread) {
    infer_library_version(*binary);
    // Searching for the version reads megabytes, so skip it if the wheel or file name gave one.
    if (!binary->version && has_compiler_name(binary->path)) {
      read_compiler_version(*tree_, *binary);
    }
    // Before CUDA 11, NVRTC had no version banner, and its soname contained the release.
    if (!binary->version && get_library_stem(binary->get_name()) == "libnvrtc") {
      binary->version = parse_soname_version(binary->get_name());
    }
  }
}

void LazyFileIndex::infer_library_version(Binary& binary) {
  const Library* library = find_nvidia_library(binary.get_name());
  // NVVM's file name has version 4.0.0 in every release.
  if (binary.version || library == nullptr || get_library_stem(binary.get_name()) == "libnvvm") {
    return;
  }
  binary.version = parse_file_name_version(binary);

  // If a library is split into several files, those in one directory share the version of the first
  // required part.
  for (const Library::Sublibraries& parts : library->sublibraries) {
    const std::string suffix = ".so." + std::to_string(parts.major);
    if (binary.version || !binary.get_name().ends_with(suffix)) continue;
    const std::string first_part_path =
        join_path(get_parent_path(binary.path), parts.required.front() + suffix);
    if (const Binary* first_part = this->find_binary(first_part_path)) {
      binary.version = first_part->version;
    }
  }
  const auto [begin, end] = wheel_files_.equal_range(get_file_name(binary.path));
  for (auto entry = begin; entry != end && !binary.version; ++entry) {
    const auto& [file, version] = entry->second;
    if (file.size == binary.size && file.path == binary.path) binary.version = version;
  }
}

const Binary* LazyFileIndex::find_binary(const std::string& path) {
  if (!get_mutable_inventory().real_paths.contains(path)) prefetch_binaries({path});
  return FileIndex::find_binary(path);
}

void LazyFileIndex::prefetch_contents(const std::vector<ContentsRequest>& requests) {
  std::map<std::string, BinaryScanScope> max_search_by_path;
  for (const auto& [binary, search] : requests) {
    if (binary->contents && binary->contents->scan_scope >= search) continue;
    max_search_by_path[binary->path] = std::max(max_search_by_path[binary->path], search);
  }
  std::vector<std::pair<Binary*, BinaryScanScope>> unread;
  unread.reserve(max_search_by_path.size());
  for (const auto& [path, search] : max_search_by_path) {
    unread.emplace_back(&get_mutable_inventory().binaries.at(path), search);
  }
  // Read the largest files first, to balance the load across threads.
  std::ranges::sort(unread, std::greater(),
                    [](const auto& directory_entry) { return directory_entry.first->size; });
  parallel_for_io(unread.size(), [&](size_t index) {
    read_binary_contents(*tree_, *unread[index].first, unread[index].second);
  });
}

std::string LazyFileIndex::find_text_after_key(const std::string& path, const std::string& key) {
  const auto [entry, is_new] = get_mutable_inventory().lines.try_emplace({path, key});
  try {
    if (is_new) entry->second = extract_text_after_key(tree_->read_text(path).value_or(""), key);
  } catch (const ReadError&) {
    return "";  // Not an error: the caller can infer the same facts from the binaries.
  }
  return entry->second;
}

const LoaderConfig& LazyFileIndex::get_loader_config() {
  if (!get_mutable_inventory().loader) get_mutable_inventory().loader = read_loader_setup(*tree_);
  return FileIndex::get_loader_config();
}

}  // namespace cuvet
