#pragma once

#include <string>
#include <vector>

#include "binary/module.hpp"
#include "files/extent.hpp"

namespace cuvet {

struct DataSection {
  std::string name;
  Extent bytes;
};

// Scans `sections` for fatbins, cubins and PTX text, and adds them to `counter`. Returns whether
// they contain a CUDA runtime error string, which indicates a statically linked runtime.
bool scan_data_sections(const std::vector<DataSection>& sections, ModuleCounter& counter);

}  // namespace cuvet
