"""Each row of src/interpose/calls.h against NVIDIA's headers. The wrappers are defined apart from
those declarations, so no compiler would notice a wrong one."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cache

import pytest

from harness import ROOT
from routes.support import output_of

HEADERS = """
#define __CUDA_API_VERSION_INTERNAL
#include <cuda.h>
#include <cudaTypedefs.h>
#include <cuda_runtime_api.h>
#if __has_include(<cupti.h>)
#include <cupti_activity.h>
#include <cupti_callbacks.h>
#endif
#include "interpose/calls.h"
"""

# Two functions are called alike if their arguments have the same sizes and classes, in order.
SHAPES = """
#include <type_traits>
template <size_t Size, int Class> struct shape;
template <class T>
using shape_of = shape<sizeof(T), std::is_pointer<T>::value + 2 * std::is_class<T>::value +
                                      4 * std::is_floating_point<T>::value>;
template <class R, class... A> void (*shapes(R (*)(A...)))(shape_of<R> *, shape_of<A> *...);
template <class A, class B>
constexpr bool alike = std::is_same<decltype(shapes(A())), decltype(shapes(B()))>::value;
static_assert(!alike<int (*)(void *), int (*)(size_t)> && !alike<int (*)(int), int (*)()>);

/* From crt/device_functions.h, which only nvcc can read. */
cudaError_t __cudaLaunchKernel(cudaKernel_t, dim3, dim3, void **, size_t, cudaStream_t);
"""

# pip install --no-deps --upgrade --target .deps/cuda-newest nvidia-cuda-runtime nvidia-cuda-crt
NEWEST = sorted(ROOT.glob(".deps/cuda-newest/nvidia/cu*/include"))

WITHOUT_A_ROW = {
    "cuLaunch": "replaced in CUDA 4",
    "cuLaunchGrid": "replaced in CUDA 4",
    "cuLaunchGridAsync": "replaced in CUDA 4",
    "cuLaunchCooperativeKernelMultiDevice": "deprecated in CUDA 11.3, and gone from the runtime",
    "cuLaunchHostFunc": "runs on the CPU",
}


@pytest.fixture(params=["toolkit", "newest"])
def include(request):
    if request.param == "toolkit":
        return output_of("sh", ROOT / "scripts/find-cuda").strip()
    return NEWEST[-1] if NEWEST else pytest.skip("the newest headers are not installed")


@dataclass
class Row:
    name: str
    symbol: str
    since: int
    twin: str
    parameters: str


def compile_cxx(include, source, *options):
    command = ["c++", "-std=c++17", "-w", "-isystem", include, "-I", ROOT / "src", *options]
    return output_of(*command, "-x", "c++", "-", input=HEADERS + source)


@cache
def preprocessed(include):
    row = "@ name | name##suffix | since | flavours | parameters @"
    macro = f"#define X(name, suffix, since, flavours, kind, parameters, ...) {row}"
    return compile_cxx(include, f"{macro}\nCALLS(X)\nrelease CUDA_VERSION", "-E", "-P")


def release(include):
    return int(preprocessed(include).split()[-1])


def rows(include):
    for text in re.findall(r"@ (\w+ \|[^@]*) @", preprocessed(include)):
        name, symbol, since, flavours, parameters = (part.strip() for part in text.split("|"))
        twin = "" if flavours == "ONE" else "_" + flavours.lower()
        if int(since) <= release(include):
            yield Row(name, symbol, int(since), twin, parameters)


@cache
def typedefs(include):
    """For each name, the suffix and version of each typedef."""
    found = defaultdict(set)
    for name, version, twin in re.findall(
        r"\*PFN_(\w+)_v(\d{4,})(_pt..)?\)", preprocessed(include)
    ):
        found[name].add((twin, int(version)))
    return found


def test_each_row_has_the_signature_of_its_version_and_of_its_symbol(include):
    checks = []
    for row in rows(include):
        if row.name.startswith("cupti") and "CUptiResult" not in preprocessed(include):
            continue  # CUPTI's headers come apart from the others.
        types = [f"decltype(&{row.symbol})"]
        if row.since:
            types.append(f"PFN_{row.name}_v{row.since}")
        if row.since and row.twin:
            types.append(f"PFN_{row.name}_v{max(row.since, 7000)}{row.twin}")
        if row.since and not typedefs(include)[row.name] >= {("", row.since)}:
            # Some of the latest calls have a typedef only in their per-thread form.
            types.remove(f"PFN_{row.name}_v{row.since}")
            assert row.twin, row.symbol
        ours = f"int (*){row.parameters}"
        checks += [f'static_assert(alike<{ours}, {kind}>, "{row.symbol}");' for kind in types]
    assert len(checks) > 60
    compile_cxx(include, SHAPES + "\n".join(checks), "-fsyntax-only")


def test_no_later_signature_or_flavour_of_a_wrapped_call_lacks_a_row(include):
    """A look-up would be given the wrapper of the one before it."""
    ours = defaultdict(set)
    for row in rows(include):
        if row.since:
            ours[row.name] |= {("", row.since), (row.twin, max(row.since, 7000 * bool(row.twin)))}
    assert "cuLaunchKernel" in ours
    for name, known in ours.items():
        earliest = min(version for _, version in known)
        assert {form for form in typedefs(include)[name] if form[1] >= earliest} <= known, name


def test_every_launch_copy_and_capture_has_a_row(include):
    work = r"Launch|[Cc]py|Memset(?!Node)|Stream(Begin|End)"
    about_nodes = r"cuGraph(?!Launch)|cuOccupancy"
    names = {name for name, forms in typedefs(include).items() if forms and re.search(work, name)}
    names = {name for name in names if not re.match(about_nodes, name)}
    assert {"cuLaunchKernel", "cuMemcpyAsync", "cuStreamBeginCapture"} <= names
    assert sorted(names - {row.name for row in rows(include)} - set(WITHOUT_A_ROW)) == []


def test_the_layouts_that_we_declare_are_those_of_the_headers(include):
    sources = [ROOT / "src/device/memory.c", ROOT / "src/calls/graph_content.c"]
    options = ["-D_GNU_SOURCE", "-isystem", include, "-I", ROOT / "src", "-I", ROOT / "include"]
    output_of("cc", "-fsyntax-only", *options, *sources)
