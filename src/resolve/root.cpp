#include "resolve/root.hpp"

namespace cuvet {

std::vector<const Tool*> Root::select_tools(Arch gpu) const {
  std::vector<const Tool*> selected_tools;
  Strings selected_names;
  for (const Tool& tool : tools) {
    if (contains(selected_names, tool.spec->name) ||
        !tool.spec->gpus.contains(Version(gpu.format_dotted()))) {
      continue;
    }
    selected_names.push_back(tool.spec->name);
    selected_tools.push_back(&tool);
  }
  return selected_tools;
}

std::string Root::get_key() const {
  // A recipe's toolkit and source builds have neither a package nor a version.
  if (recipe_origin && framework == nullptr) {
    return id + " " + (kind == Kind::program ? path : cuda.get_text());
  }
  return id + " " +
         (package != nullptr && framework == nullptr ? package->version_text : version.get_text());
}

void Root::assign_family() {
  family = base ? base->family : FamilyId{get_key()};
}

}  // namespace cuvet
