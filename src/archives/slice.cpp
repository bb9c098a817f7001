#include "archives/slice.hpp"

#include <fcntl.h>
#include <nettle/sha2.h>
#include <unistd.h>

#include <array>
#include <system_error>

#include "support/errors.hpp"
#include "support/format.hpp"
#include "support/text.hpp"

namespace cuvet {
namespace {

std::string format_errno(int error) {
  return to_lowercase(std::generic_category().message(error));
}

std::string get_temporary_directory() {
  const char* configured_directory = std::getenv("TMPDIR");
  if (configured_directory != nullptr && *configured_directory != '\0') return configured_directory;
  // /tmp is often a tmpfs, which consumes memory.
  return access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
}

[[noreturn]] void throw_temporary_file_error(int error) {
  throw ReadError(
      format_string("cannot extract to {}: {}; set TMPDIR to a directory with free space",
                    get_temporary_directory(), format_errno(error)));
}

void require_size_within_limit(uint64_t size) {
  if (size > k_max_uncompressed_size) {
    throw ReadError(format_string("uncompressed size {} exceeds 256 GiB", size));
  }
}

}  // namespace

FileSlice::FileSlice(int descriptor)
    : descriptor_(new int(descriptor), [](const int* owned_descriptor) {
        close(*owned_descriptor);
        delete owned_descriptor;
      }) {
  refresh_size();
}

FileSlice FileSlice::open_file(const std::string& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  if (descriptor < 0) throw ReadError(format_errno(errno));
  return FileSlice(descriptor);
}

FileSlice FileSlice::create_temporary(uint64_t size) {
  require_size_within_limit(size);
  std::string name = get_temporary_directory() + "/cuvet-XXXXXX";
  const int descriptor = mkostemp(name.data(), O_CLOEXEC);
  if (descriptor < 0) throw_temporary_file_error(errno);
  unlink(name.c_str());
  FileSlice slice(descriptor);
  if (const int error = size == 0 ? 0 : posix_fallocate(descriptor, 0, static_cast<off_t>(size))) {
    throw_temporary_file_error(error);
  }
  slice.refresh_size();
  return slice;
}

void FileSlice::refresh_size() {
  size_ = std::max<off_t>(lseek(get_descriptor(), 0, SEEK_END), 0);
}

FileSlice FileSlice::get_subslice(uint64_t offset, uint64_t size) const {
  if (offset > size_ || size > size_ - offset) {
    throw ReadError(format_string("truncated or corrupt: {} bytes at offset {} exceed size {}",
                                  size, offset, size_));
  }
  FileSlice subslice = *this;
  subslice.offset_ += offset;
  subslice.size_ = size;
  return subslice;
}

void FileSlice::read(uint64_t offset, std::span<char> buffer) const {
  if (offset > size_ || buffer.size() > size_ - offset) {
    throw ReadError(format_string("truncated or corrupt: {} bytes at offset {} exceed size {}",
                                  buffer.size(), offset, size_));
  }
  for (size_t bytes_read = 0; bytes_read < buffer.size();) {
    const ssize_t count = pread(get_descriptor(), &buffer[bytes_read], buffer.size() - bytes_read,
                                static_cast<off_t>(offset_ + offset + bytes_read));
    if (count <= 0) {
      throw ReadError(count == 0 ? "file shrank while being read" : format_errno(errno));
    }
    bytes_read += count;
  }
}

std::string FileSlice::read_up_to(uint64_t offset, size_t size) const {
  std::string bytes(std::min<uint64_t>(size, size_ - std::min(offset, size_)), '\0');
  if (!bytes.empty()) read(offset, bytes);
  return bytes;
}

std::string FileSlice::compute_sha256() const {
  constexpr size_t k_block_size = size_t{256} << 10;
  sha256_ctx state{};
  sha256_init(&state);
  for (uint64_t offset = 0; offset < size_; offset += k_block_size) {
    const std::string block = read_up_to(offset, k_block_size);
    sha256_update(&state, block.size(), reinterpret_cast<const uint8_t*>(block.data()));
  }
  std::array<uint8_t, SHA256_DIGEST_SIZE> digest{};
  sha256_digest(&state, digest.size(), digest.data());
  return replace_all(format_string("{:n:02x}", digest), ", ", "");
}

void FileSlice::write(uint64_t offset, std::string_view bytes) const {
  for (size_t bytes_written = 0; bytes_written < bytes.size();) {
    const ssize_t count =
        pwrite(get_descriptor(), &bytes[bytes_written], bytes.size() - bytes_written,
               static_cast<off_t>(offset_ + offset + bytes_written));
    if (count < 0) throw_temporary_file_error(errno);
    bytes_written += count;
  }
}

void FileSlice::append(std::string_view bytes) {
  require_size_within_limit(size_ + bytes.size());
  write(size_, bytes);
  size_ += bytes.size();
}

}  // namespace cuvet
