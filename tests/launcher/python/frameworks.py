"""Runs a kernel through one of Python's frameworks. It knows nothing of chunked.

frameworks.py FRAMEWORK finite    prints a checksum of a kernel that takes some 100 ms
frameworks.py FRAMEWORK endless   sends itself SIGINT during an endless kernel, and goes on
"""

import os
import signal
import sys
import threading
import time
import zlib
from typing import Callable

import numpy

# Each takes the trips of a chaotic loop, or -1 for no end, and waits for the result.
Kernel = Callable[[int], numpy.ndarray]

THREADS = 128
SOURCE = r"""
extern "C" __global__ void churn(float* values, long long trips) {
  float x = threadIdx.x / 128.0f;
  for (long long i = 0; i != trips; ++i) x = x * x - 1.9f;
  values[threadIdx.x] = x;
}
"""


def with_cupy() -> Kernel:
    import cupy

    churn = cupy.RawKernel(SOURCE, "churn")
    values = cupy.empty(THREADS, cupy.float32)

    def run(trips: int) -> numpy.ndarray:
        churn((1,), (THREADS,), (values, cupy.int64(trips)))
        return values.get()

    return run


def with_numba() -> Kernel:
    numpy.row_stack = numpy.vstack  # numba-cuda 0.30 needs it, and NumPy has dropped it.
    from numba import cuda, float32

    @cuda.jit
    def churn(values: numpy.ndarray, trips: int) -> None:
        x = float32(cuda.threadIdx.x / 128)
        i = 0
        while i != trips:
            x = x * x - float32(1.9)
            i += 1
        values[cuda.threadIdx.x] = x

    values = cuda.device_array(THREADS, numpy.float32)

    def run(trips: int) -> numpy.ndarray:
        churn[1, THREADS](values, trips)
        return values.copy_to_host()

    return run


def with_triton(fuses: bool = True) -> Kernel:
    global tl  # Triton finds a kernel's names among the globals.
    import torch
    import triton
    import triton.language as tl

    @triton.jit(do_not_specialize=["trips"])
    def churn(values, trips: tl.int64):
        own = tl.arange(0, 128)
        x = own.to(tl.float32) / 128
        i = trips * 0
        while i != trips:
            x = x * x - 1.9
            i += 1
        tl.store(values + own, x)

    values = torch.empty(THREADS, device="cuda")

    def run(trips: int) -> numpy.ndarray:
        churn[(1,)](values, trips, enable_fp_fusion=fuses)
        return values.cpu().numpy()

    return run


def with_torch_extension() -> Kernel:
    """The extension has no header of PyTorch's, which would take a minute to compile."""
    import ctypes

    import torch
    from torch.utils.cpp_extension import load

    major, minor = torch.cuda.get_device_capability()
    os.environ["TORCH_CUDA_ARCH_LIST"] = f"{major}.{minor}+PTX"
    if not os.path.exists("churn.cu"):
        with open("churn.cu", "w") as file:
            file.write(SOURCE)
            file.write('extern "C" void launch(float* values, long long trips, cudaStream_t on) {')
            file.write("churn<<<1, 128, 0, on>>>(values, trips); }")
    load("churn", ["churn.cu"], build_directory=os.getcwd(), is_python_module=False)
    launch = ctypes.CDLL("./churn.so").launch
    launch.argtypes = [ctypes.c_void_p, ctypes.c_longlong, ctypes.c_void_p]
    values = torch.empty(THREADS, device="cuda")

    def run(trips: int) -> numpy.ndarray:
        with torch.cuda.stream(torch.cuda.Stream()):
            launch(values.data_ptr(), trips, torch.cuda.current_stream().cuda_stream)
            return (values @ torch.eye(THREADS, device="cuda") * 2).cpu().numpy()

    return run


FRAMEWORKS: dict[str, Callable[[], Kernel]] = {
    "cupy": with_cupy,
    "numba": with_numba,
    "triton": with_triton,
    "triton_unfused": lambda: with_triton(fuses=False),
    "torch": with_torch_extension,
}


def interrupt(run: Kernel, after: float) -> None:
    """Prints the time from the signal to KeyboardInterrupt on stderr."""
    sent_at: list[float] = []

    def send() -> None:
        sent_at.append(time.perf_counter())
        os.kill(os.getpid(), signal.SIGINT)

    threading.Timer(after, send).start()
    try:
        run(-1)
    except KeyboardInterrupt:
        waited = time.perf_counter() - sent_at[0]
        print("KeyboardInterrupt")
        print(f"interrupt_ms {waited * 1e3:.3f}", file=sys.stderr)


def main(framework: str, mode: str) -> None:
    run = FRAMEWORKS[framework]()
    run(3)
    if mode == "endless":
        signal.signal(signal.SIGINT, signal.default_int_handler)
        for attempt in range(5):
            interrupt(run, 0.3 + 0.006 * attempt)
    print("checksum", zlib.crc32(run(20_000_000).tobytes()))


if __name__ == "__main__":
    main(*sys.argv[1:])
