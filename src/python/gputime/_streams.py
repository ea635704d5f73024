"""Turns streams and devices, as Python libraries spell them, into the driver's terms."""

import operator
import re
import sys
from typing import Any

from gputime import _core

CURRENT_DEVICE = -1
# The null stream, CU_STREAM_LEGACY and CU_STREAM_PER_THREAD: each device has these.
DEFAULT_STREAMS = (0, 1, 2)


def device_index(device: object) -> int | None:
    """None for the CPU."""
    if device is None:
        return CURRENT_DEVICE
    if str(device) == "cpu":
        return None
    match = re.fullmatch(r"cuda|(?:cuda:)?([0-9]{1,9})", str(device))
    if not match:
        raise ValueError(f"a device must be an index, 'cuda', 'cuda:N' or 'cpu', not {device!r}")
    return int(match[1]) if match[1] else CURRENT_DEVICE


def stream_handle(stream: Any) -> int:
    """Of PyTorch, the __cuda_stream__ protocol, CuPy, ctypes or cuda-bindings, or a number."""
    if hasattr(stream, "cuda_stream"):
        return operator.index(stream.cuda_stream)
    if hasattr(stream, "__cuda_stream__"):
        return operator.index(stream.__cuda_stream__()[1])
    if hasattr(stream, "ptr"):
        return operator.index(stream.ptr)
    if hasattr(stream, "_type_") and hasattr(stream, "value"):
        return operator.index(stream.value or 0)
    if hasattr(stream, "__int__") and not isinstance(stream, float):
        return int(stream)
    raise TypeError(f"{stream!r} is not a CUDA stream")


def torch_cuda() -> Any:
    """torch.cuda if the program already uses it. Asking it any earlier would start CUDA."""
    cuda: Any = getattr(sys.modules.get("torch"), "cuda", None)
    return cuda if hasattr(cuda, "current_stream") and cuda.is_initialized() else None


def start(timer: object, stream: Any, device: int, waits: bool) -> None:
    cuda = torch_cuda()
    if stream is None and cuda is not None:
        stream = cuda.current_stream() if device == CURRENT_DEVICE else cuda.current_stream(device)
    handle = 0 if stream is None else stream_handle(stream)
    index = getattr(stream, "device_index", None)
    if cuda is None or handle not in DEFAULT_STREAMS or not isinstance(index, int):
        _core.timer_start(timer, handle, device, waits)
    elif index == cuda.current_device():
        _core.timer_start(timer, handle, index, waits)
    else:
        with cuda.device(index):
            _core.timer_start(timer, handle, index, waits)
