#pragma once

#include "logs/line_reader.hpp"
#include "logs/line_sampler.hpp"

namespace cuvet {

// Streams a log of any size in bounded memory. Every line of the head and tail is read. In between,
// only lines with a prefilter phrase or a keyword of data/failures.toml are read.
class LogReader {
 public:
  static constexpr size_t k_head_size = size_t{192} << 10;
  static constexpr size_t k_tail_size = size_t{64} << 10;
  static constexpr size_t k_context_size =
      2000;  // bytes kept on each side of a match in a long line

  LogReader(LogFacts& facts, std::string file) : line_reader_(facts, std::move(file)) {}

  void feed_bytes(std::string_view bytes);
  // The offset of the first match in `text` at or after `start` that `feed_bytes` would read, or
  // npos. Threads may call it while no other member runs.
  [[nodiscard]] size_t find_relevant(std::string_view text, size_t start) const;
  // Replaces `feed_bytes` for `line_count` lines with no relevant match in or near them.
  void skip_lines(uint64_t line_count);
  void finish();

 private:
  void read_all_lines(std::string_view text, uint64_t first_line, LineReader::ReadMode mode);
  void read_context_lines(std::string_view text, size_t start);
  void read_candidate_line(std::string_view text, size_t start, size_t end, bool has_phrase);
  void scan_text(std::string_view text);
  void scan_chunk(std::string_view bytes);

  LineReader line_reader_;
  LineSampler sampler_;
  bool is_scanning_ = false;
  std::string buffer_;        // the head, or the most recent bytes once `is_scanning_`
  std::string partial_line_;  // a line whose newline has not arrived
  uint64_t line_number_ = 1;
};

}  // namespace cuvet
