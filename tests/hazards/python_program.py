"""A Python program that uses the driver: python_program.py FUNCTION."""

import asyncio
import ctypes
import faulthandler
import multiprocessing
import os
import resource
import signal
import sys
import time

PTX = b""".version 6.0
.target sm_50
.address_size 64
.visible .entry nothing() { ret; }
"""


def work(launches=3):
    cuda = ctypes.CDLL("libcuda.so.1")
    context, module, kernel = (ctypes.c_void_p() for _ in range(3))
    assert cuda.cuInit(0) == 0
    assert cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
    assert cuda.cuCtxSetCurrent(context) == 0
    assert cuda.cuModuleLoadData(ctypes.byref(module), PTX) == 0
    assert cuda.cuModuleGetFunction(ctypes.byref(kernel), module, b"nothing") == 0
    for _ in range(launches):
        assert cuda.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, None, None, None) == 0
    assert cuda.cuCtxSynchronize() == 0


def idle():
    work()
    try:
        print("ready", flush=True)
        while True:
            time.sleep(0.01)
    finally:
        print("unwound", flush=True)


def catch():
    try:
        idle()
    except KeyboardInterrupt:
        work()


def abort(dump_tracebacks=lambda: None):
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    work()
    dump_tracebacks()
    os.abort()


def abort_with_early_faulthandler():
    faulthandler.enable()
    abort()


def abort_with_late_faulthandler():
    abort(faulthandler.enable)


def ask_libc_itself():
    work()
    action = (ctypes.c_uint64 * 32)()
    assert ctypes.CDLL("libc.so.6").sigaction(signal.SIGTERM, None, action) == 0
    print(action[0])


def handle_sigterm_in_asyncio():
    async def serve():
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, print)

    work()
    asyncio.run(serve())
    idle()


def workers():
    for launches in (1, 2):
        worker = multiprocessing.get_context("fork").Process(target=work, args=[launches])
        worker.start()
        worker.join()
        assert worker.exitcode == 0


def work_as_rank(rank, when):
    if when == "before":
        os.environ.update(RANK=str(rank), WORLD_SIZE="2")
    work(rank + 1)
    if when == "after":
        os.environ.update(RANK=str(rank), WORLD_SIZE="2")


def ranked_workers(method, when):
    print(os.getpid(), flush=True)
    for rank in (0, 1):
        worker = multiprocessing.get_context(method).Process(target=work_as_rank, args=[rank, when])
        worker.start()
        worker.join()
        assert worker.exitcode == 0


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
