#pragma once

#include <functional>
#include <set>

#include "facts/recipe.hpp"
#include "files/file_tree.hpp"
#include "knowledge/catalogue.hpp"
#include "shell/interpreter.hpp"

namespace cuvet {

// A file or inline script that is part of a recipe.
struct SourceFile {
  std::string name;  // the display name in evidence
  std::string path;  // the path as the recipe sees it, possibly inside an image
  std::string text;
  // The position of `text` in the file `name`. The column is 0 if `text` is not verbatim.
  SourcePosition start{1, 1};

  // Returns evidence that quotes `excerpt` at `range`, redacted and truncated.
  [[nodiscard]] Evidence make_evidence(const SourceRange& range, std::string_view excerpt) const;
  [[nodiscard]] Evidence make_evidence(const ShellWord& word) const;
  // Returns evidence that quotes `command`, which must not be empty.
  [[nodiscard]] Evidence make_evidence(ShellWords command) const;
};

// Accumulates a `Recipe` while the recipe file and the files that it references are read in order.
// `tree` must outlive the builder.
class RecipeBuilder {
 public:
  RecipeBuilder(const FileTree& tree, std::string recipe_directory, CatalogueView catalogue)
      : tree_(&tree),
        catalogue_(std::move(catalogue)),
        recipe_directory_(std::move(recipe_directory)) {}

  Recipe recipe;
  std::vector<Unchecked> unchecked;
  int install_step = 0;
  bool is_conditional = false;
  bool is_in_new_environment = false;
  bool has_built_wheels =
      false;  // local wheels are then assumed to be packages that the recipe listed
  bool has_synced_project = false;
  bool is_startup_file =
      false;  // a shell profile; the scripts that it sources are assumed to install nothing
  std::string environment_name;  // the most recently selected Python environment
  Strings directory_stack;
  Strings conda_channels;
  ShellFunctions functions;

  [[nodiscard]] const CatalogueView& get_catalogue() const { return catalogue_; }
  [[nodiscard]] Cpu get_cpu() const { return catalogue_.get_cpu(); }
  [[nodiscard]] ExpansionBudget& get_budget() const { return shared_->budget; }
  // The host paths of the files that have been opened, in any stage.
  [[nodiscard]] const std::set<std::string>& get_opened_paths() const {
    return shared_->opened_paths;
  }
  // Charges the budget for a copy of this object.
  void charge_for_copy() const;
  // Returns a builder with the same files and budget but no packages or variables, for evaluating a
  // command in isolation.
  [[nodiscard]] RecipeBuilder make_scratch_builder() const;

  // A package outside the catalogue is only recorded for `report_unresolved`.
  void add_request(PackageRequest request);
  // Adds one entry to `unchecked` per `Relevance` among the unresolved packages. Call it last.
  void report_unresolved();

  void set_variable(const std::string& name, const std::string& value, bool is_certain,
                    Evidence origin);
  void unset_variable(const std::string& name);
  // Calls `callback`, then reverts each `set_variable` and `unset_variable` that it made.
  void run_in_variable_scope(const std::function<void()>& callback);

  // Adds the line at `origin` to `unchecked`.
  void report_unchecked(const Evidence& origin, std::string_view reason, bool affects_verdict);
  void report_unchecked(const Evidence& origin, std::string_view reason, Relevance relevance);
  // For a line that affects the verdict and could also select another version of an unpinned
  // framework.
  void report_unchecked_version(const Evidence& origin, std::string_view reason);
  // For a requirement that contains a command substitution or an undefined variable.
  void report_unchecked_package(const std::string& name, const Evidence& origin);
  // Merges the unchecked entries and unresolved packages of `other`, another build stage.
  void merge_unchecked(const RecipeBuilder& other);

  // After this call, paths refer to an image, and only files copied or written to it can be opened.
  void enter_image();
  void record_copy(const std::string& source_path, const std::string& destination_path);
  void write_file(const std::string& path, SourceFile source);
  // Marks `path` as modified by the unmodelled command at `origin`, so `open_file` returns nullopt
  // for it.
  void invalidate_file(const std::string& path, const Evidence& origin);
  [[nodiscard]] bool is_in_image() const { return is_in_image_; }
  [[nodiscard]] std::string make_absolute(const std::string& path) const;
  [[nodiscard]] std::optional<SourceFile> open_file(const std::string& path) const;
  // Returns the first 256 bytes of `path`, which may be large or binary, or nullopt if it is not
  // found.
  [[nodiscard]] std::optional<std::string> read_file_prefix(const std::string& path) const;
  // Calls `reader` on `source` and reports a ReadError as unchecked; BudgetExceeded propagates.
  // Limits the include depth and the file count.
  void read_source(const SourceFile& source, const std::function<void(const SourceFile&)>& reader);
  // Like `read_source`, for the file `path` referenced at `origin`. A missing file is reported as
  // unchecked and affects the verdict.
  void include_file(const std::string& path, const Evidence& origin,
                    const std::function<void(const SourceFile&)>& reader);

 private:
  struct SharedState {
    ExpansionBudget budget;
    std::set<std::string> opened_paths;
    int source_count = 0;
  };
  struct SavedVariable {
    std::string name;
    std::optional<std::string> value;
    std::optional<std::string> uncertain_location;
    std::optional<Evidence> origin;
  };
  // Requirements whose transitive dependencies are unknown.
  struct UnresolvedGroup {
    std::string location;  // of the first requirement
    Strings names;         // truncated; `count` is the total
    size_t count = 0;
  };

  void add_unchecked(const Unchecked& entry);
  void record_unresolved(const PackageRequest& request);
  void report_repeated_install(const PackageRequest& request);
  void save_variable(const std::string& name);
  [[nodiscard]] std::optional<std::string> find_host_path(const std::string& path) const;

  const FileTree* tree_;
  CatalogueView catalogue_;
  std::string recipe_directory_;
  bool is_in_image_ = false;
  std::vector<std::pair<std::string, std::string>> copies_;
  std::map<std::string, SourceFile> written_files_;
  std::map<std::string, std::string>
      invalidated_files_;  // path -> location of the command that modified it
  std::map<Relevance, UnresolvedGroup> unresolved_;
  std::map<int, Evidence> constraining_packages_;  // step -> the first such package
  std::map<int, std::string> environments_;        // step -> environment name
  std::vector<SavedVariable> undo_log_;
  int scope_depth_ = 0;
  int include_depth_ = 0;
  std::shared_ptr<SharedState> shared_ = std::make_shared<SharedState>();
};

// Returns the file as UTF-8 with LF line endings. Throws ReadError if it exceeds 16 MiB.
std::string read_recipe_text(const FileTree& tree, const std::string& path);

}  // namespace cuvet
