"""Calls the real driver directly, without cuvet. Run as a program; prints JSON.

driver.py start              cuInit's code and the number of devices
driver.py launch FILE...     for each module, the error or the number that its kernel wrote
driver.py load FILE          the module's load time in seconds
"""

import ctypes
import json
import sys
import time
from pathlib import Path


def open_context(cuda: ctypes.CDLL) -> None:
    context = ctypes.c_void_p()
    assert cuda.cuInit(0) == 0
    assert cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
    assert cuda.cuCtxSetCurrent(context) == 0


def launch_kernel(cuda: ctypes.CDLL, path: str, memory: ctypes.c_uint64) -> dict[str, int]:
    module, kernel, written = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_uint32()
    arguments = (ctypes.c_void_p * 1)(ctypes.addressof(memory))
    error = (
        cuda.cuModuleLoadData(ctypes.byref(module), Path(path).read_bytes())
        or cuda.cuModuleGetFunction(ctypes.byref(kernel), module, b"mark")
        or cuda.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, None, arguments, None)
        or cuda.cuMemcpyDtoH_v2(ctypes.byref(written), memory, ctypes.c_size_t(4))
    )
    return {"error": error} if error else {"wrote": written.value}


def run_action(action: str, paths: list[str]) -> object:
    try:
        cuda = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return {"error": -1, "devices": 0}
    if action == "start":
        count = ctypes.c_int()
        error = cuda.cuInit(0) or cuda.cuDeviceGetCount(ctypes.byref(count))
        return {"error": error, "devices": count.value}
    open_context(cuda)
    if action == "load":
        image, start = Path(paths[0]).read_bytes(), time.monotonic()
        assert cuda.cuModuleLoadData(ctypes.byref(ctypes.c_void_p()), image) == 0
        return time.monotonic() - start
    memory = ctypes.c_uint64()
    assert cuda.cuMemAlloc_v2(ctypes.byref(memory), ctypes.c_size_t(4)) == 0
    return [launch_kernel(cuda, path, memory) for path in paths]


if __name__ == "__main__":
    print(json.dumps(run_action(sys.argv[1], sys.argv[2:])))
