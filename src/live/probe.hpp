#pragma once

#include <memory>

#include "facts/driver.hpp"
#include "facts/environment_variables.hpp"
#include "support/child_process.hpp"

namespace cuvet {

// One line of probe output: the message type, then its fields. See probe/protocol.hpp.
struct ProbeMessage {
  Strings fields;

  [[nodiscard]] bool has_type(std::string_view type) const { return fields.front() == type; }
  [[nodiscard]] std::string get_text(size_t index = 1) const {
    return index < fields.size() ? fields[index] : "";
  }
  [[nodiscard]] int get_number(size_t index = 1) const {
    return static_cast<int>(parse_integer(get_text(index)));
  }

  // Updates `call` from a `calling`, `unloadable` or `failed` message, unless `call` has already
  // failed.
  void update_call(DriverCall& call) const;
};

struct ProbeOutput {
  std::vector<ProbeMessage> messages;
  DriverCall call;         // the first failed call, or else `termination`
  DriverCall termination;  // successful if the probe ran to completion
};

// `timeout` is the limit that the probe ran under; it is reported if the probe timed out.
ProbeOutput parse_probe_output(const ChildProcess::Result& result, Seconds timeout);

// Runs the program in probe/, which is embedded in this executable, from memory.
class Probe {
 public:
  // Starts the probe. Forks, so the caller must be single-threaded.
  Probe(const Strings& arguments, const EnvironmentVariables& variables);

  // Waits until at most `timeout` after the start of the probe.
  ProbeOutput wait_for_output(Seconds timeout);

 private:
  std::unique_ptr<ChildProcess> child_;
  std::string error_;
};

}  // namespace cuvet
