#include "logs/log_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <array>
#include <span>
#include <system_error>
#include <utility>

#include "logs/log_archive.hpp"
#include "logs/log_reader.hpp"
#include "support/encoding.hpp"
#include "support/errors.hpp"
#include "support/format.hpp"
#include "support/parallel.hpp"

namespace cuvet {
namespace {

constexpr size_t k_block_bytes = size_t{16} << 10;
constexpr size_t k_blocks_per_chunk = 16;
constexpr size_t k_chunk_bytes = k_block_bytes * k_blocks_per_chunk;
constexpr size_t k_max_chunks_per_batch = 256;
constexpr size_t k_margin_bytes = 2 * LogReader::k_context_size;
constexpr int k_relevant_block = -1;

// Sets each of `line_counts` to the line count of its block, or to `k_relevant_block` if the block
// or its margin has a match or cannot be read.
void prescan_chunk(const LogReader& reader, int descriptor, off_t chunk_offset,
                   std::span<int> line_counts) {
  std::array<char, k_chunk_bytes + 2 * k_margin_bytes> buffer;
  std::ranges::fill(line_counts, k_relevant_block);
  if (pread(descriptor, buffer.data(), buffer.size(), chunk_offset - off_t{k_margin_bytes}) !=
      std::ssize(buffer)) {
    return;
  }
  const std::string_view text(buffer.data(), buffer.size());
  size_t match_offset = reader.find_relevant(text, 0);
  for (size_t block_index = 0; block_index < line_counts.size(); ++block_index) {
    const size_t block_offset = block_index * k_block_bytes;
    if (match_offset < block_offset) match_offset = reader.find_relevant(text, block_offset);
    if (match_offset >= block_offset + k_block_bytes + 2 * k_margin_bytes) {
      line_counts[block_index] =
          static_cast<int>(count_lines(text.substr(block_offset + k_margin_bytes, k_block_bytes)));
    }
  }
}

// Scans an uncompressed regular file from `offset` to near its end. Returns the offset reached.
off_t scan_in_parallel(int descriptor, off_t offset, LogReader& reader) {
  struct stat status{};
  if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode)) return offset;
  std::string bytes(k_block_bytes, '\0');
  // The first batches are small, since the prescan gets faster once the repeated lines are known.
  size_t chunk_count = 1;
  for (off_t remaining_chunks = 0;
       (remaining_chunks = (status.st_size - offset) / off_t{k_chunk_bytes} - 1) > 0;) {
    chunk_count =
        std::min({static_cast<size_t>(remaining_chunks), 2 * chunk_count, k_max_chunks_per_batch});
    std::vector<int> line_counts(chunk_count * k_blocks_per_chunk);
    parallel_for(chunk_count, [&](size_t chunk_index) {
      prescan_chunk(
          reader, descriptor, offset + static_cast<off_t>(chunk_index * k_chunk_bytes),
          std::span(line_counts).subspan(chunk_index * k_blocks_per_chunk, k_blocks_per_chunk));
    });
    for (const int line_count : line_counts) {
      if (line_count != k_relevant_block) {
        reader.skip_lines(line_count);
      } else if (std::cmp_equal(pread(descriptor, bytes.data(), k_block_bytes, offset),
                                k_block_bytes)) {
        reader.feed_bytes(bytes);
      } else {
        return offset;
      }
      offset += k_block_bytes;
    }
  }
  return offset;
}

// Throws ReadError for binary data. Compressed data and machine code have about 10% control bytes.
// A log can have runs of NUL bytes, where a file system lost a write, and a few control characters.
void require_text(std::string_view first_bytes) {
  constexpr size_t k_sample_size = 8192;
  constexpr size_t k_max_stray_count = 2;
  constexpr size_t k_max_control_percent = 4;
  constexpr size_t k_max_lone_nul_percent = 25;
  first_bytes = first_bytes.substr(
      std::min(first_bytes.find_first_not_of('\0'), first_bytes.size()), k_sample_size);
  size_t control_count = 0;
  size_t lone_nul_count = 0;
  size_t nonzero_count = 0;
  for (size_t index = 0; index < first_bytes.size(); ++index) {
    const auto byte = static_cast<uint8_t>(first_bytes[index]);
    nonzero_count += byte != 0 ? 1 : 0;
    lone_nul_count += byte == 0 && first_bytes[index - 1] != 0 ? 1 : 0;
    control_count +=
        byte != 0 && (byte < '\a' || (byte > '\r' && byte < ' ' && byte != '\x1b')) ? 1 : 0;
  }
  const auto exceeds_limit = [&](size_t count, size_t percent) {
    return count > k_max_stray_count && count * 100 > nonzero_count * percent;
  };
  if (exceeds_limit(control_count, k_max_control_percent) || first_bytes.starts_with("%PDF-") ||
      first_bytes.starts_with("\x89PNG") || first_bytes.starts_with("\177ELF")) {
    throw ReadError("the input is binary data, not a text log");
  }
  if (exceeds_limit(lone_nul_count, k_max_lone_nul_percent)) {
    throw ReadError(
        "the input is binary data, or UTF-16 without a byte-order mark; convert it to UTF-8");
  }
}

// Reads one log, of which `buffer` holds the first chunk. `after_chunk` runs after each UTF-8
// chunk.
void read_log_text(std::string buffer, const ReadChunk& read_rest, LogReader& reader,
                   const std::function<void()>& after_chunk) {
  const std::string bom(get_byte_order_mark(buffer));
  const bool is_utf16 = bom.size() == 2;
  std::string_view bytes = std::string_view(buffer).substr(bom.size());
  if (!is_utf16) require_text(bytes);
  try {
    for (; !bytes.empty(); bytes = {buffer.data(), read_rest(buffer)}) {
      if (is_utf16) {
        reader.feed_bytes(decode_utf16(bytes, bom));
        continue;
      }
      reader.feed_bytes(bytes);
      after_chunk();
    }
  } catch (const ReadError&) {
    reader.finish();
    throw;
  }
  reader.finish();
}

std::string read_first_chunk(const ReadChunk& read_chunk) {
  std::string buffer;
  buffer.resize_and_overwrite(k_chunk_bytes, [](char* /*bytes*/, size_t size) { return size; });
  buffer.resize(read_chunk(buffer));
  return buffer;
}

// Reads every member, and then throws for the first that could not be read.
void read_archive_members(std::string first_bytes, const ReadChunk& read_rest, LogFacts& facts,
                          const std::string& name) {
  std::string first_error;
  read_log_archive(std::move(first_bytes), read_rest,
                   [&](const std::string& member, const ReadChunk& read_chunk) {
                     LogReader reader(facts, name.empty() || member.empty() ? name + member
                                                                            : name + ":" + member);
                     try {
                       read_log_text(read_first_chunk(read_chunk), read_chunk, reader, [] {});
                     } catch (const ReadError& error) {
                       if (member.empty()) throw;
                       if (first_error.empty()) {
                         first_error = format_string("{}: {}", member, error.what());
                       }
                     }
                   });
  if (!first_error.empty()) throw ReadError(first_error);
}

}  // namespace

void read_log(int descriptor, const std::string& name, LogFacts& facts) {
  const off_t initial_offset = lseek(descriptor, 0, SEEK_CUR);
  // A larger pipe buffer lets the writer continue while a chunk is processed. Fails on other files.
  fcntl(descriptor, F_SETPIPE_SZ, 4 * k_chunk_bytes);
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> gzip_file(gzdopen(dup(descriptor), "rb"),
                                                             gzclose);
  if (!gzip_file) throw ReadError(format_string("file descriptor {} is not open", descriptor));
  const ReadChunk read_chunk = [&](std::span<char> buffer) {
    const int count = gzread(gzip_file.get(), buffer.data(), buffer.size());
    const int error_number = errno;
    int error = Z_OK;
    if (count <= 0) gzerror(gzip_file.get(), &error);
    if (error == Z_ERRNO) {
      throw ReadError(to_lowercase(std::generic_category().message(error_number)));
    }
    if (error != Z_OK) throw ReadError("the gzip stream is truncated or corrupt");
    return static_cast<size_t>(count);
  };
  std::string first_bytes = read_first_chunk(read_chunk);
  if (is_log_archive(first_bytes)) {
    return read_archive_members(std::move(first_bytes), read_chunk, facts, name);
  }
  LogReader reader(facts, name);
  read_log_text(std::move(first_bytes), read_chunk, reader, [&] {
    if (initial_offset == 0 && gztell(gzip_file.get()) == 2 * k_chunk_bytes &&
        gzdirect(gzip_file.get()) != 0) {
      gzseek(gzip_file.get(), scan_in_parallel(descriptor, 2 * k_chunk_bytes, reader), SEEK_SET);
    }
  });
}

}  // namespace cuvet
