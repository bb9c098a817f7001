#include "logs/line_sampler.hpp"

#include <array>

#include "support/text.hpp"

namespace cuvet {
namespace {

constexpr size_t k_max_template_count = 16384;

// A pseudo-random number for each letter that is not a hexadecimal digit.
constexpr auto k_letter_weights = [] {
  std::array<uint64_t, 256> weights{};
  uint64_t state = 0;
  for (size_t byte = 0; byte < weights.size(); ++byte) {
    state = (state ^ (state >> 29)) * 0xbf58476d1ce4e5b9 + 0x9e3779b97f4a7c15;
    if ((byte > 'f' && byte <= 'z') || (byte > 'F' && byte <= 'Z')) weights.at(byte) = state;
  }
  return weights;
}();

// A sum has no dependency between bytes, which makes it several times as fast as a hash chain.
uint64_t hash_template(std::string_view line) {
  uint64_t sum = 0;
#pragma GCC unroll 8
  for (const char c : line) sum += k_letter_weights[static_cast<uint8_t>(c)];
  return sum;
}

bool accepts_sample(const std::vector<size_t>& samples, std::string_view line) {
  return samples.size() < LineSampler::k_max_sample_count &&
         !contains(samples, std::hash<std::string_view>()(line));
}

}  // namespace

bool LineSampler::is_new(std::string_view line) const {
  const auto* samples = find_map_value(samples_, hash_template(line));
  return samples == nullptr || accepts_sample(*samples, line);
}

bool LineSampler::add_sample(std::string_view line) {
  if (samples_.size() == k_max_template_count) samples_.clear();
  std::vector<size_t>& samples = samples_[hash_template(line)];
  if (!accepts_sample(samples, line)) return false;
  samples.push_back(std::hash<std::string_view>()(line));
  return true;
}

}  // namespace cuvet
