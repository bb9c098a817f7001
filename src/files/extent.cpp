#include "files/extent.hpp"

#include <algorithm>

#include "support/format.hpp"

namespace cuvet {

Extent Extent::get_subrange(uint64_t offset, uint64_t size, std::string_view description) const {
  if (!contains_range(offset, size)) {
    throw ReadError(
        format_string("truncated or corrupt: {} at offset {:#x} ({} bytes) is out of bounds",
                      description, start_ + offset, size));
  }
  Extent subrange = *this;
  subrange.start_ += offset;
  subrange.size_ = size;
  return subrange;
}

Extent Extent::get_suffix(uint64_t offset, std::string_view description) const {
  return get_subrange(offset, size_ - std::min(offset, size_), description);
}

Extent Extent::get_table(uint64_t offset, uint64_t count, size_t row_size,
                         std::string_view description) const {
  constexpr uint64_t k_max_table_size = uint64_t{24} << 20;
  if (count > k_max_table_size / row_size) {
    throw ReadError(
        format_string("corrupt: size of {} ({} entries) exceeds 24 MiB", description, count));
  }
  return get_subrange(offset, count * row_size, description);
}

void Extent::read_into(uint64_t offset, std::span<char> buffer) const {
  file_->read(get_subrange(offset, buffer.size(), "data").start_, buffer);
}

std::string Extent::read_up_to(uint64_t offset, size_t size) const {
  if (offset >= size_) return {};
  std::string bytes(std::min<uint64_t>(size, size_ - offset), '\0');
  read_into(offset, bytes);
  return bytes;
}

std::string_view BufferedReader::read_at(uint64_t offset, size_t size, size_t readahead_size) {
  if (offset >= extent_.size()) return {};
  const uint64_t remaining_size = extent_.size() - offset;
  if (offset < start_ ||
      offset + std::min<uint64_t>(size, remaining_size) > start_ + buffered_size_) {
    const size_t read_size = std::min<uint64_t>(size + readahead_size, remaining_size);
    if (buffer_.size() < read_size) buffer_.resize(read_size);
    buffered_size_ = 0;
    extent_.read_into(offset, {buffer_.data(), read_size});
    start_ = offset;
    buffered_size_ = read_size;
  }
  return std::string_view(buffer_).substr(0, buffered_size_).substr(offset - start_);
}

std::string BufferedReader::read_string(uint64_t offset) {
  constexpr size_t k_max_length = size_t{1} << 20;
  for (size_t size = 1; size <= k_max_length; size *= 32) {
    const std::string_view bytes = read_at(offset, size, 2048);
    const size_t end = bytes.find('\0');
    if (end != std::string_view::npos) return std::string(bytes.substr(0, end));
  }
  throw ReadError(format_string("corrupt: unterminated string at offset {:#x}",
                                extent_.get_file_offset() + offset));
}

}  // namespace cuvet
