#pragma once

#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "files/file_tree.hpp"

// Bounds-checked access to untrusted bytes. An out-of-bounds read throws ReadError.
namespace cuvet {

template <typename T>
T load_value(std::string_view bytes, size_t offset = 0) {
  static_assert(std::is_trivially_copyable_v<T>);
  if (offset > bytes.size() || bytes.size() - offset < sizeof(T)) {
    throw ReadError("corrupt: truncated record");
  }
  T value;
  std::memcpy(&value, bytes.data() + offset, sizeof(T));
  return value;
}

// A byte range of an open file. `file` must outlive it.
class Extent {
 public:
  explicit Extent(const File& file) : file_(&file), size_(file.size()) {}

  [[nodiscard]] uint64_t size() const { return size_; }
  [[nodiscard]] uint64_t get_file_offset() const { return start_; }
  [[nodiscard]] bool contains_range(uint64_t offset, uint64_t size) const {
    return offset <= size_ && size <= size_ - offset;
  }
  // `description` names the structure in the error message.
  [[nodiscard]] Extent get_subrange(uint64_t offset, uint64_t size,
                                    std::string_view description) const;
  [[nodiscard]] Extent get_suffix(uint64_t offset, std::string_view description) const;

  void read_into(uint64_t offset, std::span<char> buffer) const;
  // Returns fewer than `size` bytes at the end of the extent.
  [[nodiscard]] std::string read_up_to(uint64_t offset, size_t size) const;

  template <typename T>
  [[nodiscard]] std::vector<T> read_array(uint64_t offset, uint64_t count,
                                          std::string_view description) const {
    const Extent array = get_table(offset, count, sizeof(T), description);
    std::vector<T> values(count);
    array.read_into(0, {reinterpret_cast<char*>(values.data()), array.size()});
    return values;
  }

  template <typename T>
  [[nodiscard]] T read(uint64_t offset, std::string_view description) const {
    return read_array<T>(offset, 1, description).front();
  }

 private:
  [[nodiscard]] Extent get_table(uint64_t offset, uint64_t count, size_t row_size,
                                 std::string_view description) const;

  const File* file_;
  uint64_t start_ = 0;
  uint64_t size_;
};

// Reads an extent through one reused buffer, so that adjacent reads share one system call.
class BufferedReader {
 public:
  explicit BufferedReader(const Extent& extent) : extent_(extent) {}

  [[nodiscard]] const Extent& get_extent() const { return extent_; }
  // Returns at least `size` bytes from `offset`, unless the extent ends first. A buffer miss reads
  // `readahead_size` extra bytes. The view is valid until the next call.
  std::string_view read_at(uint64_t offset, size_t size, size_t readahead_size = 0);
  std::string read_string(uint64_t offset);

 private:
  Extent extent_;
  std::string buffer_;
  uint64_t start_ = 0;
  size_t buffered_size_ = 0;
};

}  // namespace cuvet
