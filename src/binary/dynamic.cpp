#include "binary/dynamic.hpp"

#include <algorithm>

#include "support/format.hpp"

namespace cuvet {
namespace {

constexpr uint64_t k_max_symbol_version_count = 4096;
constexpr uint64_t k_max_export_count = 4'000'000;
constexpr uint64_t k_max_import_name_bytes = uint64_t{16} << 20;

// A DT_GNU_HASH table is this header, a Bloom filter, the buckets, and then one word for each
// exported symbol: its hash, with the lowest bit replaced by "last in this bucket".
struct GnuHashHeader {
  uint32_t bucket_count;
  uint32_t first_symbol;
  uint32_t filter_word_count;
  uint32_t filter_shift;
};

}  // namespace

DynamicSegment::DynamicSegment(const Elf& elf) : elf_(&elf) {
  const Extent segment = elf.get_bytes(*elf.find_segment(PT_DYNAMIC));
  entries_ =
      segment.read_array<Elf64_Dyn>(0, segment.size() / sizeof(Elf64_Dyn), "dynamic entries");
  entries_.erase(std::ranges::find(entries_, DT_NULL, &Elf64_Dyn::d_tag), entries_.end());
  if (segment.size() == 0) return;  // split debug information keeps only the headers

  BufferedReader string_table(get_table(DT_STRTAB, "the dynamic strings"));
  read_names(string_table);
  read_versions(string_table);
  read_symbols(string_table, read_hashed_exports() ? first_hashed_symbol_ : count_symbols());
}

std::optional<uint64_t> DynamicSegment::find_tag_value(int64_t tag) const {
  const auto found = std::ranges::find(entries_, tag, &Elf64_Dyn::d_tag);
  if (found == entries_.end()) return std::nullopt;
  return found->d_un.d_val;
}

Extent DynamicSegment::get_table(int64_t tag, std::string_view description) const {
  return elf_->get_bytes_at_address(find_tag_value(tag).value_or(UINT64_MAX), description);
}

bool DynamicSegment::is_position_independent_executable() const {
  return (find_tag_value(DT_FLAGS_1).value_or(0) & DF_1_PIE) != 0 ||
         (elf_->find_segment(PT_INTERP) != nullptr && find_tag_value(DT_DEBUG) &&
          !find_tag_value(DT_SONAME));
}

void DynamicSegment::read_names(BufferedReader& string_table) {
  constexpr size_t k_max_needed_count = 4096;
  for (const Elf64_Dyn& entry : entries_) {
    if (entry.d_tag != DT_NEEDED) continue;
    if (linkage_.needed.size() == k_max_needed_count) {
      throw ReadError(format_string("corrupt: DT_NEEDED count exceeds {}", k_max_needed_count));
    }
    linkage_.needed.push_back(string_table.read_string(entry.d_un.d_val));
  }
  if (const auto name = find_tag_value(DT_SONAME)) {
    linkage_.soname = string_table.read_string(*name);
  }
  if (const auto path = find_tag_value(DT_RPATH)) linkage_.rpath = string_table.read_string(*path);
  if (const auto path = find_tag_value(DT_RUNPATH)) {
    linkage_.runpath = string_table.read_string(*path);
  }
  linkage_.skips_default_directories =
      (find_tag_value(DT_FLAGS_1).value_or(0) & DF_1_NODEFLIB) != 0;
}

void DynamicSegment::read_versions(BufferedReader& string_table) {
  uint64_t version_count = 0;
  // Both tables are lists linked by offsets, ending with an offset of 0.
  const auto advance_offset = [&](uint64_t& offset, uint32_t step) {
    if (++version_count > k_max_symbol_version_count) {
      throw ReadError(
          format_string("corrupt: symbol version count exceeds {}", k_max_symbol_version_count));
    }
    offset += step;
    return step != 0;
  };
  if (find_tag_value(DT_VERNEED)) {
    BufferedReader needed_versions(get_table(DT_VERNEED, "the needed versions"));
    uint64_t offset = 0;
    for (bool has_more_files = true; has_more_files;) {
      const auto needed_file =
          load_value<Elf64_Verneed>(needed_versions.read_at(offset, sizeof(Elf64_Verneed), 1024));
      Strings& versions = linkage_.versions_needed[string_table.read_string(needed_file.vn_file)];
      uint64_t version_offset = offset + needed_file.vn_aux;
      for (bool has_more_versions = needed_file.vn_cnt != 0; has_more_versions;) {
        const auto version = load_value<Elf64_Vernaux>(
            needed_versions.read_at(version_offset, sizeof(Elf64_Vernaux), 1024));
        if ((version.vna_flags & VER_FLG_WEAK) == 0) {
          versions.push_back(string_table.read_string(version.vna_name));
        }
        has_more_versions = advance_offset(version_offset, version.vna_next);
      }
      has_more_files = advance_offset(offset, needed_file.vn_next);
    }
  }
  if (find_tag_value(DT_VERDEF)) {
    BufferedReader definitions(get_table(DT_VERDEF, "the defined versions"));
    uint64_t offset = 0;
    for (bool has_more_versions = true; has_more_versions;) {
      const auto entry =
          load_value<Elf64_Verdef>(definitions.read_at(offset, sizeof(Elf64_Verdef), 1024));
      const auto name = load_value<Elf64_Verdaux>(
          definitions.read_at(offset + entry.vd_aux, sizeof(Elf64_Verdaux)));
      linkage_.versions_defined.push_back(string_table.read_string(name.vda_name));
      has_more_versions = advance_offset(offset, entry.vd_next);
    }
  }
}

bool DynamicSegment::read_hashed_exports() {
  if (!find_tag_value(DT_GNU_HASH)) return false;
  const Extent hashes = get_table(DT_GNU_HASH, "the symbol hashes");
  const auto header = hashes.read<GnuHashHeader>(0, "the symbol hashes");
  // The bucket index recovers the hash's lowest bit, but only with at least two buckets.
  if (header.bucket_count < 2) return false;

  const uint64_t buckets_offset =
      sizeof header + uint64_t{header.filter_word_count} * sizeof(uint64_t);
  const auto buckets =
      hashes.read_array<uint32_t>(buckets_offset, header.bucket_count, "hash buckets");
  BufferedReader chains(
      hashes.get_suffix(buckets_offset + buckets.size() * sizeof(uint32_t), "hash chains"));
  const size_t readahead_size = std::min<size_t>(buckets.size() * 8, 65536);
  for (uint32_t bucket = 0; bucket < header.bucket_count; ++bucket) {
    if (buckets[bucket] == 0) continue;
    uint64_t index = buckets[bucket] - header.first_symbol;
    for (uint32_t chain_value = 0; (chain_value & 1U) == 0; ++index) {
      chain_value = load_value<uint32_t>(
          chains.read_at(index * sizeof chain_value, sizeof chain_value, readahead_size));
      if (linkage_.export_hashes.size() == k_max_export_count) {
        throw ReadError(
            format_string("corrupt: exported symbol count exceeds {}", k_max_export_count));
      }
      linkage_.export_hashes.push_back((chain_value & ~1U) % header.bucket_count == bucket
                                           ? chain_value & ~1U
                                           : chain_value | 1U);
    }
  }
  first_hashed_symbol_ = header.first_symbol;
  return !linkage_.export_hashes.empty();
}

uint64_t DynamicSegment::count_symbols() const {
  if (find_tag_value(DT_HASH)) {
    return get_table(DT_HASH, "the symbol hashes").read<uint32_t>(4, "the symbol count");
  }
  if (const Section* symbol_table = elf_->find_section(".dynsym")) {
    return symbol_table->header.sh_size / sizeof(Elf64_Sym);
  }
  // Linkers emit the string table directly after the symbol table.
  const uint64_t symbol_table = find_tag_value(DT_SYMTAB).value_or(0);
  return (std::max(find_tag_value(DT_STRTAB).value_or(0), symbol_table) - symbol_table) /
         sizeof(Elf64_Sym);
}

void DynamicSegment::read_symbols(BufferedReader& string_table, uint64_t count) {
  if (count == 0) return;
  auto symbols = get_table(DT_SYMTAB, "the symbols").read_array<Elf64_Sym>(0, count, "the symbols");
  std::ranges::sort(symbols, {}, &Elf64_Sym::st_name);  // to read the string table sequentially
  uint64_t name_bytes = 0;
  for (const Elf64_Sym& symbol : symbols) {
    const int binding = ELF64_ST_BIND(symbol.st_info);
    const bool is_defined = symbol.st_shndx != SHN_UNDEF;
    if (binding == STB_LOCAL || (!is_defined && binding == STB_WEAK)) continue;
    std::string name = string_table.read_string(symbol.st_name);
    const uint32_t hash = compute_symbol_hash(name);
    if (is_defined) {
      linkage_.export_hashes.push_back(hash);
      continue;
    }
    name_bytes += name.size();
    if (name_bytes > k_max_import_name_bytes) {
      throw ReadError(format_string("corrupt: undefined symbol names exceed {} bytes",
                                    k_max_import_name_bytes));
    }
    linkage_.imports.push_back({std::move(name), hash});
  }
}

std::optional<Extent> DynamicSegment::find_variable(std::string_view name) const {
  const auto found = std::ranges::find(linkage_.export_hashes, compute_symbol_hash(name));
  if (found == linkage_.export_hashes.end() || first_hashed_symbol_ == 0) return std::nullopt;
  const uint64_t index = first_hashed_symbol_ + (found - linkage_.export_hashes.begin());
  const auto symbol =
      get_table(DT_SYMTAB, "the symbols").read<Elf64_Sym>(index * sizeof(Elf64_Sym), name);
  if (BufferedReader(get_table(DT_STRTAB, name)).read_string(symbol.st_name) != name) {
    return std::nullopt;
  }
  return elf_->get_bytes_at_address(symbol.st_value, name).get_subrange(0, symbol.st_size, name);
}

}  // namespace cuvet
