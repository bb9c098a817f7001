#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>

namespace cuvet {

// Limits per archive, which guard against decompression bombs.
inline constexpr uint64_t k_max_uncompressed_size = uint64_t{256} << 30;
inline constexpr size_t k_max_entry_count = 1'000'000;

// Receives progress updates. May be called concurrently from several threads.
using ProgressCallback = std::function<void(uint64_t completed, uint64_t total)>;

// A byte range of an open file. Copies share the descriptor. Operations throw ReadError on failure.
class FileSlice {
 public:
  FileSlice() = default;
  static FileSlice open_file(const std::string& path);
  // Creates a file of `size` bytes in TMPDIR or /var/tmp. It is unlinked at once, so it is removed
  // however the process exits.
  static FileSlice create_temporary(uint64_t size);

  [[nodiscard]] int get_descriptor() const { return *descriptor_; }
  [[nodiscard]] uint64_t get_offset() const { return offset_; }
  [[nodiscard]] uint64_t size() const { return size_; }
  [[nodiscard]] FileSlice get_subslice(uint64_t offset, uint64_t size) const;
  void read(uint64_t offset, std::span<char> buffer) const;
  // Returns fewer than `size` bytes at the end of the slice.
  [[nodiscard]] std::string read_up_to(uint64_t offset, size_t size) const;
  // Returns the digest in lower-case hexadecimal.
  [[nodiscard]] std::string compute_sha256() const;

  // These require a slice from `create_temporary`.
  void write(uint64_t offset, std::string_view bytes) const;
  void append(std::string_view bytes);
  // Updates `size()` after a write that bypassed this object.
  void refresh_size();

 private:
  explicit FileSlice(int descriptor);

  std::shared_ptr<const int> descriptor_;
  uint64_t offset_ = 0;
  uint64_t size_ = 0;
};

}  // namespace cuvet
