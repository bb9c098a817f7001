#pragma once

#include <random>
#include <vector>

namespace cuvet {

// Unlike the standard distributions, gives the same sequence with any standard library.
class SeededRandom {
 public:
  explicit SeededRandom(unsigned seed) : engine_(seed) {}

  size_t next_below(size_t limit) { return engine_() % limit; }

  template <typename T>
  T choose(const std::vector<T>& choices) {
    return choices[next_below(choices.size())];
  }

 private:
  std::mt19937 engine_;
};

}  // namespace cuvet
