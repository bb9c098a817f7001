#include <gtest/gtest.h>

#include <fstream>
#include <random>

#include "logs/log_reader.hpp"

namespace cuvet {
namespace {

LogFacts read_in_chunks(std::string_view text, size_t chunk_size) {
  LogFacts facts;
  LogReader reader(facts, "");
  for (size_t at = 0; at < text.size(); at += chunk_size) {
    reader.feed_bytes(text.substr(at, chunk_size));
  }
  reader.finish();
  return facts;
}

TEST(PhraseSearch, FindsPhraseAtEveryOffset) {
  const std::vector<std::string_view> phrases{"nine byte",
                                              "a much longer phrase, with xyzzy in it"};
  const PhraseSearch search(phrases);
  for (size_t index = 0; index < phrases.size(); ++index) {
    for (size_t before = 0; before < 40; ++before) {
      for (size_t after = 0; after < 24; ++after) {
        const std::string text = std::string(before, '-').append(phrases[index]).append(after, '-');
        EXPECT_EQ(search.find_all(text), std::vector{index}) << text;
        EXPECT_NE(search.find_possible_match(text, 0), std::string_view::npos) << text;
        EXPECT_TRUE(search.find_all(text.substr(0, text.size() - after - 1)).empty()) << text;
      }
    }
  }
  EXPECT_NE(search.find_possible_match("NINE BYTE", 0), std::string_view::npos);
}

TEST(LogReader, ResultIsIndependentOfChunkSize) {
  std::mt19937 random(1);  // NOLINT(*-generator-seed): the same log each time
  std::string log;
  uint64_t lines = 1;
  const auto add_noise = [&](size_t size, bool with_line_ends) {
    for (size_t i = 0; i < size; ++i) {
      const bool ends = with_line_ends && random() % 80 == 0;
      log += ends ? '\n' : static_cast<char>('0' + random() % 10);
      lines += ends ? 1 : 0;
    }
  };
  std::vector<uint64_t> expected;
  for (const char* error : {" CUDA out of memory ", " no kernel image ", " is a stub library "}) {
    add_noise(300000, true);
    add_noise(expected.size() * 5000, false);
    log += error;
    expected.push_back(lines);
    add_noise(expected.size() * 3000, false);
  }
  add_noise(100000, true);
  for (const size_t chunk_size : {1, 7, 1999, 2001, 4096, 65536, 1 << 22}) {
    std::vector<uint64_t> found;
    for (const SymptomMatch& match : read_in_chunks(log, chunk_size).symptom_matches) {
      found.push_back(match.first_excerpt.line);
    }
    EXPECT_EQ(found, expected) << chunk_size;
  }
}

TEST(Symptoms, PhrasesAndPatternsAreValid) {
  for (const Symptom& symptom : get_symptoms()) {
    for (const Signature& signature : symptom.signatures) {
      EXPECT_GE(signature.text.size(), PhraseSearch::k_min_phrase_size) << signature.text;
      EXPECT_TRUE(signature.pattern.is_valid()) << signature.text;
    }
  }
  for (const LogFactPattern& fact_pattern : get_log_fact_patterns()) {
    EXPECT_TRUE(fact_pattern.pattern.is_valid()) << fact_pattern.keywords.front();
  }
}

TEST(Symptoms, EachMatchesItsExampleLine) {
  std::ifstream examples(SOURCE_DIR "/tests/fixtures/symptom_lines.tsv");
  Strings shown;
  for (std::string row; std::getline(examples, row);) {
    const std::string id = row.substr(0, row.find('\t'));
    const LogFacts facts = read_in_chunks(row.substr(id.size() + 1), 4096);
    EXPECT_NE(std::ranges::find(facts.symptom_matches, id, &SymptomMatch::symptom_id),
              facts.symptom_matches.end())
        << row;
    shown.push_back(id);
  }
  for (const Symptom& symptom : get_symptoms()) {
    EXPECT_TRUE(contains(shown, symptom.id)) << symptom.id;
  }
}

}  // namespace
}  // namespace cuvet
