#include "logs/log_reader.hpp"

#include <cstring>
#include <ranges>

#include "knowledge/failures.hpp"
#include "logs/keyword_search.hpp"
#include "support/text.hpp"

namespace cuvet {
namespace {

const KeywordSearch& get_keyword_search() {
  // PhraseSearch finds the longer keywords at no extra cost.
  static const KeywordSearch k_search(get_failure_patterns().keywords |
                                      std::views::filter([](const std::string& keyword) {
                                        return keyword.size() < PhraseSearch::k_min_phrase_size;
                                      }) |
                                      std::ranges::to<Strings>());
  return k_search;
}

// The start and end offsets of the line around `match_offset`. It starts no earlier than
// `min_offset`, and extends at most `k_context_size` bytes on either side.
std::pair<size_t, size_t> find_line(std::string_view text, size_t match_offset, size_t min_offset) {
  min_offset =
      std::max(min_offset, match_offset - std::min(match_offset, LogReader::k_context_size));
  const auto* line_end =
      static_cast<const char*>(memrchr(text.data() + min_offset, '\n', match_offset - min_offset));
  const std::string_view rest = text.substr(match_offset, LogReader::k_context_size);
  return {line_end == nullptr ? min_offset : line_end + 1 - text.data(),
          match_offset + std::max<size_t>(std::min(rest.find('\n'), rest.size()), 1)};
}

}  // namespace

void LogReader::read_all_lines(std::string_view text, uint64_t first_line,
                               LineReader::ReadMode mode) {
  for (const LogLine& line : normalize_lines(text, first_line)) line_reader_.read_line(line, mode);
}

// Extracts facts from the lines near a new symptom, which identify its source. The scan matches
// their symptoms separately.
void LogReader::read_context_lines(std::string_view text, size_t start) {
  const size_t context_offset =
      text.substr(0, start - std::min(start, k_context_size)).rfind('\n') + 1;
  const std::string_view preceding_text = text.substr(context_offset, start - context_offset);
  if (preceding_text.size() > 2 * k_context_size) return;
  std::string_view context_text =
      text.substr(context_offset, preceding_text.size() + 2 * k_context_size);
  context_text = context_text.substr(0, context_text.rfind('\n') + 1);
  for (LogLine& line : normalize_lines(context_text, line_number_ - count_lines(preceding_text))) {
    line.is_facts_only = true;
    line_reader_.read_line(line, LineReader::ReadMode::full);
  }
}

size_t LogReader::find_relevant(std::string_view text, size_t start) const {
  const size_t phrase_offset = get_prefilter().find_possible_match(text, start);
  const std::string_view before_phrase = text.substr(0, phrase_offset);
  for (size_t match_offset = 0; (match_offset = get_keyword_search().find(before_phrase, start)) !=
                                std::string_view::npos;) {
    const auto [line_start, line_end] = find_line(text, match_offset, 0);
    if (sampler_.is_new(text.substr(line_start, line_end - line_start))) return match_offset;
    start = line_end;
  }
  return phrase_offset;
}

void LogReader::read_candidate_line(std::string_view text, size_t start, size_t end,
                                    bool has_phrase) {
  const Regex& failure_prefilter = get_failure_patterns().problem_indicator;
  const std::string_view raw = text.substr(start, end - start);
  const bool is_sampled = sampler_.add_sample(raw);
  if (!has_phrase && (!is_sampled || !failure_prefilter.has_match(raw))) return;
  std::vector<LogLine> lines;
  add_normalized_lines(raw, line_number_, lines);
  const size_t previous_symptom_count = line_reader_.get_symptom_count();
  for (const LogLine& line : lines) {
    // A line that matched only because of its colour codes is searched for phrases only.
    const bool is_read_in_full =
        is_sampled && (has_phrase || failure_prefilter.has_match(line.text));
    line_reader_.read_line(
        line, is_read_in_full ? LineReader::ReadMode::sampled : LineReader::ReadMode::phrases_only);
  }
  if (line_reader_.get_symptom_count() > previous_symptom_count) read_context_lines(text, start);
}

void LogReader::scan_text(std::string_view text) {
  size_t counted_offset = 0;
  size_t position = 0;
  size_t phrase_offset = get_prefilter().find_possible_match(text, 0);
  size_t keyword_offset = get_keyword_search().find(text, 0);
  for (size_t match_offset = 0;
       (match_offset = std::min(phrase_offset, keyword_offset)) != std::string_view::npos;) {
    const auto [start, end] = find_line(text, match_offset, position);
    line_number_ += count_lines(text.substr(counted_offset, start - counted_offset));
    counted_offset = start;
    // A phrase may span the end of a truncated line.
    position = end == match_offset + k_context_size ? end - k_context_size / 8 : end;
    read_candidate_line(text, start, end, phrase_offset < position);
    if (phrase_offset < position) {
      phrase_offset = get_prefilter().find_possible_match(text, position);
    }
    if (keyword_offset < position) keyword_offset = get_keyword_search().find(text, position);
  }
  line_number_ += count_lines(text.substr(counted_offset));
}

void LogReader::scan_chunk(std::string_view bytes) {
  buffer_.append(bytes.substr(bytes.size() - std::min(bytes.size(), k_tail_size)));
  if (bytes.size() >= k_tail_size || buffer_.size() > 2 * k_tail_size) {
    buffer_.erase(0, buffer_.size() - k_tail_size);
  }

  const size_t first_newline = bytes.substr(0, k_context_size).find('\n');
  if (first_newline == std::string_view::npos &&
      partial_line_.size() + bytes.size() < 2 * k_context_size) {
    partial_line_ += bytes;
    return;
  }
  scan_text(partial_line_.append(bytes.substr(
      0, first_newline == std::string_view::npos ? k_context_size : first_newline + 1)));
  partial_line_.erase(0, partial_line_.size() - std::min(partial_line_.size(), k_context_size / 8));
  bytes.remove_prefix(first_newline == std::string_view::npos
                          ? std::min(bytes.size(), k_context_size - k_context_size / 8)
                          : first_newline + 1);
  if (bytes.empty() && first_newline == std::string_view::npos) return;

  const size_t last_line_offset = bytes.rfind('\n') + 1;
  const bool is_overlong = bytes.size() - last_line_offset > k_context_size;
  scan_text(is_overlong ? bytes : bytes.substr(0, last_line_offset));
  partial_line_ = bytes.substr(is_overlong ? bytes.size() - k_context_size / 8 : last_line_offset);
}

void LogReader::feed_bytes(std::string_view bytes) {
  if (is_scanning_) return scan_chunk(bytes);
  buffer_ += bytes;
  if (buffer_.size() <= k_head_size + k_tail_size) return;
  const std::vector<char> buffer_copy(buffer_.begin(), buffer_.end());
  const std::string_view buffered_text(buffer_copy.data(), buffer_copy.size());
  buffer_.clear();
  std::string_view head = buffered_text.substr(0, k_head_size);
  head = head.substr(0, head.rfind('\n') + 1);
  read_all_lines(head, 1, LineReader::ReadMode::full);
  line_number_ += count_lines(head);
  is_scanning_ = true;
  scan_chunk(buffered_text.substr(head.size()));
}

void LogReader::skip_lines(uint64_t line_count) {
  scan_text(partial_line_);
  partial_line_.clear();
  line_number_ += line_count;
}

void LogReader::finish() {
  if (!is_scanning_) return read_all_lines(buffer_, 1, LineReader::ReadMode::full);
  scan_text(partial_line_);
  // The first line of `buffer_` is incomplete.
  const std::string_view tail =
      std::string_view(buffer_).substr(buffer_.substr(0, k_context_size).find('\n') + 1);
  read_all_lines(tail, line_number_ - count_lines(tail), LineReader::ReadMode::reread);
}

}  // namespace cuvet
