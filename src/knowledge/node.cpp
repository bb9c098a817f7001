#include "knowledge/node.hpp"

#include "knowledge/row_conversion.hpp"
#include "support/format.hpp"

namespace cuvet {

std::string format_cuda_error(int code) {
  const auto row = std::ranges::find(data::k_node.errors, code, &data::DriverErrorRow::code);
  return row == data::k_node.errors.end()
             ? format_string("error {}", code)
             : format_string("error {}, CUDA_ERROR_{}", code, row->name);
}

std::optional<std::string> find_fatal_xid_summary(int number) {
  const auto row = std::ranges::find(data::k_node.xids, number, &data::XidRow::number);
  return row == data::k_node.xids.end() ? std::nullopt : std::optional(std::string(row->summary));
}

const Strings& get_driver_directories() {
  static const Strings k_directories =
      convert_rows(data::k_node.driver_directories,
                   [](const data::DriverDirectoryRow& row) { return std::string(row.path); });
  return k_directories;
}

EnvironmentVariables filter_cuda_variables(EnvironmentVariables variables) {
  const auto is_unrelated = [](const auto& entry) {
    return !contains(data::k_node.variables, entry.first);
  };
  std::erase_if(variables.values, is_unrelated);
  std::erase_if(variables.uncertain, is_unrelated);
  return variables;
}

}  // namespace cuvet
