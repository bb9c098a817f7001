#pragma once

#include <expected>

#include "api/host_access.hpp"
#include "api/options.hpp"
#include "compare/compare.hpp"
#include "inspect/inspection.hpp"
#include "search/suggestion.hpp"
#include "snapshot/snapshot.hpp"

namespace cuvet {

struct Error {
  enum class Kind : uint8_t {
    usage,    // an option is invalid, or names something that cannot be opened
    failure,  // the request could not be completed
  };
  Kind kind = Kind::usage;
  std::string message;
};

template <typename Value>
using Result = std::expected<Value, Error>;

// The library interface of cuvet; the command line is a layer over it. It has no mutable state, and
// never throws, prints, exits or installs a signal handler. Results own their data.
//
// Calls may run concurrently, except that inspecting this host forks, which requires a
// single-threaded caller. A threaded caller runs `inspect_host` first, and passes its result on.
class Checker {
 public:
  // `catalogue_files` add the user's own releases and images to the built-in catalogue.
  static Result<Checker> create(HostAccess host, const Strings& catalogue_files = {});

  // The catalogue for the host's CPU.
  [[nodiscard]] CatalogueView get_catalogue() const { return CatalogueView(catalogue_); }

  [[nodiscard]] Result<Node> inspect_host(const HostOptions& options = {}) const;
  [[nodiscard]] Result<Report> check(const CheckOptions& options) const;
  // Returns the facts that `check` reads for `options`, which must name no other machine.
  [[nodiscard]] Result<Snapshot> take_snapshot(CheckOptions options) const;
  // logs/log_file.hpp reads `log`.
  [[nodiscard]] Result<Report> explain(const LogFacts& log, const ExplainOptions& options) const;
  [[nodiscard]] Result<Suggestion> suggest(const SuggestOptions& options) const;
  [[nodiscard]] Result<Inspection> inspect(const InspectOptions& options) const;
  [[nodiscard]] Result<Comparison> compare(const CompareOptions& options) const;

 private:
  Checker(HostAccess host, std::shared_ptr<const Catalogue> catalogue)
      : host_(std::move(host)), catalogue_(std::move(catalogue)) {}

  HostAccess host_;
  std::shared_ptr<const Catalogue> catalogue_;
};

}  // namespace cuvet
