#pragma once

#include <map>

#include "binary/elf.hpp"
#include "facts/binary.hpp"

namespace cuvet {

// Parses the PT_DYNAMIC segment of an executable or shared library. `elf` must have that segment
// and outlive this object.
class DynamicSegment {
 public:
  explicit DynamicSegment(const Elf& elf);

  [[nodiscard]] const Linkage& get_linkage() const { return linkage_; }
  [[nodiscard]] bool is_position_independent_executable() const;
  // Returns the bytes of the exported variable `name`, or nullopt if it is not in the GNU hash
  // table.
  [[nodiscard]] std::optional<Extent> find_variable(std::string_view name) const;

 private:
  [[nodiscard]] std::optional<uint64_t> find_tag_value(int64_t tag) const;
  [[nodiscard]] Extent get_table(int64_t tag, std::string_view description) const;
  void read_names(BufferedReader& string_table);
  void read_versions(BufferedReader& string_table);
  bool read_hashed_exports();
  [[nodiscard]] uint64_t count_symbols() const;
  void read_symbols(BufferedReader& string_table, uint64_t count);

  const Elf* elf_;
  std::vector<Elf64_Dyn> entries_;
  Linkage linkage_;
  uint64_t first_hashed_symbol_ = 0;
};

}  // namespace cuvet
