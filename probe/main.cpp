// The only part of cuvet that calls the driver. It is a separate executable because a static one
// cannot load libraries, and because a driver may hang or crash.
//
//   probe nvml LIBRARY
//   probe cuda LIBRARY
//   probe live LIBRARY OPERATION...

#include <unistd.h>

#include "commands.hpp"

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  const std::span arguments(argv, argc);
  if (arguments.size() < 3) return 2;
  const std::string_view command = arguments[1];
  probe::send_message("calling", "dlopen");
  if (const probe::SharedLibrary library(arguments[2]); library && command == "nvml") {
    probe::list_nvml_gpus(library);
  } else if (library) {
    const int count = probe::list_cuda_devices(library);
    for (int device = 0; command == "live" && device < count; ++device) {
      probe::test_device(library, device, arguments.subspan(3));
    }
  }
  probe::send_message("done");
  // Skip the libraries' exit handlers, which take as long as their initialization and can hang.
  _exit(0);
}
