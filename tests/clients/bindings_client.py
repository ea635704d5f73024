"""Launches kernels through NVIDIA's cuda-bindings, in each way that the driver API offers.

Prints the number of launches that it made, not counting the captured ones.
"""

import ctypes

from cuda.bindings import driver

ROUNDS = 10
PTX = b"""
.version 7.0
.target sm_75
.address_size 64
.visible .entry from_module(.param .u64 data) { ret; }
.visible .entry from_library(.param .u64 data) { ret; }
\0"""


def check(returned):
    """Raises on an error, and gives what the call returned beside its status."""
    status, *values = returned
    if status != driver.CUresult.CUDA_SUCCESS:
        raise RuntimeError(status)
    return values[0] if values else None


def launch(function, stream, arguments):
    check(driver.cuLaunchKernel(function, 1, 1, 1, 32, 1, 1, 0, stream, arguments, 0))


def launch_configured(function, stream, arguments):
    config = driver.CUlaunchConfig()
    config.gridDimX = config.gridDimY = config.gridDimZ = 1
    config.blockDimX = config.blockDimY = config.blockDimZ = 1
    config.hStream = stream
    check(driver.cuLaunchKernelEx(config, function, arguments, 0))


def launch_cooperative(function, stream, arguments):
    check(driver.cuLaunchCooperativeKernel(function, 1, 1, 1, 32, 1, 1, 0, stream, arguments))


def capture(functions, stream, arguments):
    mode = driver.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_GLOBAL
    check(driver.cuStreamBeginCapture(stream, mode))
    for function in functions:
        launch(function, stream, arguments)
    graph = check(driver.cuStreamEndCapture(stream))
    *_, node_count = driver.cuGraphGetNodes(graph, 0)
    if node_count != len(functions):
        raise RuntimeError(f"captured {len(functions)} kernels, but the graph has {node_count}")
    executable = check(driver.cuGraphInstantiate(graph, 0))
    check(driver.cuGraphDestroy(graph))
    return executable


def main():
    check(driver.cuInit(0))
    device = check(driver.cuDeviceGet(0))
    check(driver.cuCtxSetCurrent(check(driver.cuDevicePrimaryCtxRetain(device))))
    stream = check(driver.cuStreamCreate(0))
    event = check(driver.cuEventCreate(0))
    data = check(driver.cuMemAlloc(4096))
    arguments = ((int(data),), (ctypes.c_void_p,))

    module = check(driver.cuModuleLoadData(PTX))
    function = check(driver.cuModuleGetFunction(module, b"from_module"))
    library = check(driver.cuLibraryLoadData(PTX, None, None, 0, None, None, 0))
    kernel = check(driver.cuLibraryGetKernel(library, b"from_library"))
    graph = capture([function, kernel], stream, arguments)

    launches = 0
    for _ in range(ROUNDS):
        launch(function, stream, arguments)
        launch(kernel, 0, arguments)
        launch_configured(function, stream, arguments)
        launch_cooperative(function, stream, arguments)
        check(driver.cuGraphLaunch(graph, stream))
        launches += 5
        check(driver.cuStreamSynchronize(stream))
    check(driver.cuEventRecord(event, stream))
    check(driver.cuEventSynchronize(event))
    check(driver.cuCtxSynchronize())

    check(driver.cuDevicePrimaryCtxRelease(device))
    print(f"launches: {launches}")


if __name__ == "__main__":
    main()
