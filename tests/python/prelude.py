"""For the programs that the tests run: the simulator through ctypes, and a way to report."""

import ctypes
import json
import sys

import gputime

__all__ = ["Gpu", "gputime", "say", "spend", "sys"]

VIRTUAL_CLOCK = 0x67707573
libc = ctypes.CDLL(None)


def say(*values):
    print(json.dumps(values if len(values) > 1 else values[0]), flush=True)


def spend(ms):
    span = (ctypes.c_long * 2)(*divmod(round(ms * 1e6), 10**9))
    assert libc.clock_nanosleep(VIRTUAL_CLOCK, 0, span, None) == 0


class Gpu:
    def __init__(self, device=0):
        self.driver = ctypes.CDLL("libcuda.so.1")
        self.call("cuInit", 0)
        self.context = self.make("cuDevicePrimaryCtxRetain", device)
        self.call("cuCtxSetCurrent", self.context)
        module = self.make("cuModuleLoadData", b"")
        self.kernel = self.make("cuModuleGetFunction", module, b"spin")

    def call(self, name, *arguments):
        assert getattr(self.driver, name)(*arguments) == 0, name

    def make(self, name, *arguments):
        handle = ctypes.c_void_p()
        self.call(name, ctypes.byref(handle), *arguments)
        return handle

    def stream(self):
        return self.make("cuStreamCreate", 1)

    def sync(self):
        self.call("cuCtxSynchronize")

    def spin(self, ms, stream=None):
        ns = ctypes.c_uint64(round(ms * 1e6))
        parameters = (ctypes.c_void_p * 1)(ctypes.addressof(ns))
        self.call("cuLaunchKernel", self.kernel, 1, 1, 1, 1, 1, 1, 0, stream, parameters, None)
