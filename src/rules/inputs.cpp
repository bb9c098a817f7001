#include "rules/inputs.hpp"

#include <algorithm>
#include <bit>

namespace cuvet {

void RuleInputs::set_confidence(InputSet inputs, Confidence confidence) {
  for (size_t index = 0; index < confidences_.size(); ++index) {
    if (inputs.contains(static_cast<Input>(index))) confidences_.at(index) = confidence;
  }
}

Confidence RuleInputs::get_confidence(InputSet inputs) const {
  Confidence weakest = Confidence::observed;
  // This runs for every rule, root and GPU, so it visits only the set bits.
  for (uint32_t bits = inputs.get_bits(); bits != 0; bits &= bits - 1) {
    weakest = std::max(weakest, confidences_.at(std::countr_zero(bits)));
  }
  return weakest;
}

}  // namespace cuvet
