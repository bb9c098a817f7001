#include "live/probe.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <system_error>

#include "support/format.hpp"

asm(".pushsection .rodata\n"
    "probe_start: .incbin \"" CUVET_PROBE_FILE
    "\"\n"
    "probe_end:\n"
    ".popsection");
extern "C" const char probe_start[], probe_end[];  // NOLINT(*-avoid-c-arrays)

namespace cuvet {
namespace {

// Executes the probe from a memfd, since /tmp may be read-only or noexec.
void exec_probe(Strings arguments, const EnvironmentVariables& variables) {
  arguments.insert(arguments.begin(), "cuvet-probe");
  Strings assignments;
  for (const auto& [name, value] : variables.values) {
    assignments.push_back(format_string("{}={}", name, value));
  }
  const int descriptor = memfd_create("cuvet-probe", MFD_CLOEXEC);
  if (descriptor >= 0 && write_all(descriptor, {probe_start, probe_end})) {
    fexecve(descriptor, make_exec_array(arguments).data(), make_exec_array(assignments).data());
  }
  const std::string reason =
      errno == ENOENT ? "the dynamic loader was not found" : to_lowercase(std::strerror(errno));
  write_all(ChildProcess::k_output_descriptor,
            "unloadable\tthe probe did not start: " + reason + "\ndone\n");
}

}  // namespace

void ProbeMessage::update_call(DriverCall& call) const {
  if (!call.has_succeeded()) return;
  if (has_type("calling")) call.function = get_text();
  if (has_type("unloadable")) call = {.detail = get_text()};
  if (has_type("failed")) {
    call = get_number(2) < 0 ? DriverCall{.detail = "the library has no " + get_text()}
                             : DriverCall{DriverCall::Status::returned, get_number(2), get_text()};
  }
}

Probe::Probe(const Strings& arguments, const EnvironmentVariables& variables) {
  try {
    child_ = std::make_unique<ChildProcess>([&] { exec_probe(arguments, variables); });
  } catch (const std::system_error& error) {
    error_ = "the probe did not start: " + to_lowercase(error.what());
  }
}

ProbeOutput Probe::wait_for_output(Seconds timeout) {
  if (!child_) return {.call = {.detail = error_}, .termination = {.detail = error_}};
  const ChildProcess::Result result = child_->wait(timeout, "\ndone\n");
  child_.reset();
  return parse_probe_output(result, timeout);
}

ProbeOutput parse_probe_output(const ChildProcess::Result& result, Seconds timeout) {
  ProbeOutput output{.call = {.status = DriverCall::Status::returned},
                     .termination = {.status = DriverCall::Status::returned}};
  for (const std::string_view line : split_tokens(result.output, "\n")) {
    const auto fields = split(line, "\t");
    const ProbeMessage& message =
        output.messages.emplace_back(ProbeMessage{{fields.begin(), fields.end()}});
    message.update_call(output.call);
    if (message.has_type("calling")) output.termination.function = message.get_text();
  }
  DriverCall& termination = output.termination;
  if (output.messages.empty()) {
    termination = {
        .detail =
            "the probe did not start: it needs a C library no older than the one it was built "
            "with"};
  } else if (result.timed_out) {
    termination = {DriverCall::Status::timed_out, 0, termination.function,
                   format_string("{:g} s", timeout.count())};
  } else if (!output.messages.back().has_type("done")) {
    termination = {
        DriverCall::Status::crashed, 0, termination.function,
        result.signal == 0 ? "the process exited" : to_lowercase(strsignal(result.signal))};
  }
  if (output.call.has_succeeded()) output.call = termination;
  return output;
}

}  // namespace cuvet
