#include "archives/inflate.hpp"

#include <libdeflate.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#include <condition_variable>
#include <cstring>
#include <functional>
#include <thread>

#include "support/errors.hpp"
#include "support/format.hpp"

namespace cuvet {
namespace {

libdeflate_decompressor* get_decompressor() {
  thread_local const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)>
      k_decompressor(libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!k_decompressor) throw std::bad_alloc();
  return k_decompressor.get();
}

class MemoryMapping {
 public:
  MemoryMapping(const FileSlice& slice, int protection)
      : page_offset_(slice.get_offset() % sysconf(_SC_PAGESIZE)), size_(slice.size()) {
    address_ = mmap(nullptr, page_offset_ + size_ + 1, protection, MAP_SHARED,
                    slice.get_descriptor(), static_cast<off_t>(slice.get_offset() - page_offset_));
    if (address_ == MAP_FAILED) throw std::bad_alloc();
  }
  MemoryMapping(const MemoryMapping&) = delete;
  MemoryMapping& operator=(const MemoryMapping&) = delete;
  ~MemoryMapping() { munmap(address_, page_offset_ + size_ + 1); }

  [[nodiscard]] char* data() const { return static_cast<char*>(address_) + page_offset_; }
  [[nodiscard]] size_t size() const { return size_; }
  // Reduces the resident size; the pages stay in the page cache.
  void release_pages() const { madvise(address_, page_offset_ + size_, MADV_DONTNEED); }

 private:
  size_t page_offset_;
  size_t size_;
  void* address_;
};

template <typename Function>
auto run_with_mappings(const FileSlice& compressed, const FileSlice& destination,
                       const Function& function, const ProgressCallback& progress = {}) {
  const MemoryMapping input(compressed, PROT_READ);
  const MemoryMapping output(destination, PROT_READ | PROT_WRITE);
  const std::jthread page_release_thread([&](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any stop_condition;
    constexpr int k_releases_per_report = 12;
    int release_count = 0;
    off_t bytes_written = 0;
    while (!stop_condition.wait_for(lock, stop, std::chrono::milliseconds(8),
                                    [&] { return stop.stop_requested(); })) {
      input.release_pages();
      output.release_pages();
      // SEEK_HOLE treats allocated but unwritten blocks as a hole.
      if (progress && ++release_count % k_releases_per_report == 0) {
        bytes_written =
            std::max(bytes_written, lseek(destination.get_descriptor(), bytes_written, SEEK_HOLE));
        progress(bytes_written, destination.size());
      }
    }
  });
  return function(input, output);
}

std::optional<uint32_t> inflate(std::string_view compressed, std::span<char> destination) {
  if (libdeflate_deflate_decompress(get_decompressor(), compressed.data(), compressed.size(),
                                    destination.data(), destination.size(),
                                    nullptr) != LIBDEFLATE_SUCCESS) {
    return std::nullopt;
  }
  return libdeflate_crc32(0, destination.data(), destination.size());
}

// `window_bits` is passed to inflateInit2(), where it also selects gzip or raw deflate.
void inflate_streaming(const FileSlice& compressed, int window_bits,
                       const std::function<void(std::string_view)>& consume_output,
                       const ProgressCallback& progress = {}) {
  constexpr size_t k_block_size = size_t{1} << 20;
  z_stream stream{};
  inflateInit2(&stream, window_bits);
  const std::unique_ptr<z_stream, int (*)(z_stream*)> stream_guard(&stream, inflateEnd);
  std::string output(k_block_size, '\0');
  int result = Z_OK;
  for (uint64_t offset = 0; offset < compressed.size(); offset += k_block_size) {
    if (progress) progress(offset, compressed.size());
    std::string input = compressed.read_up_to(offset, k_block_size);
    stream.next_in = reinterpret_cast<Bytef*>(input.data());
    stream.avail_in = input.size();
    while (stream.avail_in > 0 || (result == Z_OK && stream.avail_out == 0)) {
      if (result == Z_STREAM_END && *stream.next_in == 0) return;  // padding
      if (result == Z_STREAM_END) inflateReset(&stream);
      stream.next_out = reinterpret_cast<Bytef*>(output.data());
      stream.avail_out = k_block_size;
      result = ::inflate(&stream, Z_NO_FLUSH);
      if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR) {
        throw ReadError(format_string(
            "corrupt deflate stream: zlib error {} in the block at offset {}", result, offset));
      }
      consume_output({output.data(), k_block_size - stream.avail_out});
    }
  }
  if (result != Z_STREAM_END) throw ReadError("truncated deflate stream: no end-of-stream marker");
}

}  // namespace

std::optional<uint32_t> inflate(const FileSlice& compressed, const FileSlice& destination) {
  try {
    return run_with_mappings(
        compressed, destination, [](const MemoryMapping& input, const MemoryMapping& output) {
          return inflate({input.data(), input.size()}, {output.data(), output.size()});
        });
  } catch (const std::bad_alloc&) {
    uint64_t offset = 0;
    uint32_t crc = 0;
    inflate_streaming(compressed, -MAX_WBITS, [&](std::string_view bytes) {
      destination.get_subslice(offset, bytes.size()).write(0, bytes);
      offset += bytes.size();
      crc = libdeflate_crc32(crc, bytes.data(), bytes.size());
    });
    return offset == destination.size() ? std::optional(crc) : std::nullopt;
  }
}

std::optional<uint32_t> inflate(const FileSlice& compressed, std::string& destination) {
  constexpr size_t k_max_overhead = 4096;
  return inflate(compressed.read_up_to(0, 2 * destination.size() + k_max_overhead),
                 std::span(destination));
}

std::optional<FileSlice> gunzip_single_pass(const FileSlice& compressed,
                                            const ProgressCallback& progress) {
  constexpr uint64_t k_size_modulus = uint64_t{1} << 32;
  constexpr uint64_t k_min_gzip_size = 18;
  if (compressed.size() < k_min_gzip_size) return std::nullopt;
  // The trailer stores the uncompressed size modulo 4 GiB. Libraries compress by at least a third.
  uint32_t trailer_size = 0;
  std::memcpy(
      &trailer_size,
      compressed.read_up_to(compressed.size() - sizeof trailer_size, sizeof trailer_size).data(),
      sizeof trailer_size);
  uint64_t size = trailer_size;
  while (size + compressed.size() / 64 + k_min_gzip_size < compressed.size()) {
    size += k_size_modulus;
  }
  if (compressed.size() > k_size_modulus / 4) {
    size += (compressed.size() * 2 / k_size_modulus + 1) * k_size_modulus;
  }
  if (size == 0 || size > compressed.size() * k_max_deflate_ratio ||
      size > k_max_uncompressed_size) {
    return std::nullopt;
  }
  try {
    const FileSlice destination = FileSlice::create_temporary(size);
    size_t input_size = 0;
    size_t output_size = 0;
    const libdeflate_result result = run_with_mappings(
        compressed, destination,
        [&](const MemoryMapping& input, const MemoryMapping& output) {
          return libdeflate_gzip_decompress_ex(get_decompressor(), input.data(), input.size(),
                                               output.data(), output.size(), &input_size,
                                               &output_size);
        },
        progress);
    const bool is_complete =
        result == LIBDEFLATE_SUCCESS && input_size == compressed.size() &&
        ftruncate(destination.get_descriptor(), static_cast<off_t>(output_size)) == 0;
    return is_complete ? std::optional(destination.get_subslice(0, output_size)) : std::nullopt;
  } catch (const std::exception&) {
    return std::nullopt;  // The estimated size may exceed the disk or the address space.
  }
}

FileSlice gunzip_streaming(const FileSlice& compressed, FileSlice destination,
                           const ProgressCallback& progress) {
  constexpr int k_gzip_window_flag = 16;
  inflate_streaming(
      compressed, MAX_WBITS + k_gzip_window_flag,
      [&](std::string_view bytes) { destination.append(bytes); }, progress);
  return destination;
}

}  // namespace cuvet
