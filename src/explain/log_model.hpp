#pragma once

#include "explain/logged_software.hpp"
#include "facts/log.hpp"
#include "facts/machine.hpp"

namespace cuvet {

// The machine and software inferred from a log, in the form that the rules take.
struct LogModel {
  CatalogueView catalogue;
  Machine machine;  // its node is healthy in every respect that the log does not mention
  LoggedSoftware software;
  bool is_cuda_conclusive =
      false;  // `software.cuda` is the version in use, not merely an installed one
  std::optional<Arch> rejected_target;  // the target that a compiler rejected
};

// `requested_machine` comes from --gpu and --driver, and takes precedence over `log`.
LogModel make_log_model(const LogFacts& log, const Machine& requested_machine,
                        const CatalogueView& catalogue);

}  // namespace cuvet
