# shellcheck shell=bash
# Installing and building, shared by the other scripts. Source it: it moves to the repository's
# root and makes BUILD_DIR absolute. Nothing is installed until a need_* function is called.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
BUILD_DIR=$(realpath -ms "${BUILD_DIR:-build}")
export BUILD_DIR
DEPS=$PWD/.deps
VENV=$DEPS/venv
PATH=$DEPS/bin:$PATH

# The simulator implements this version's API.
SIMULATOR_CUDA=13
HEADER_PACKAGES=(nvidia-cuda-runtime==13.0.96 nvidia-cuda-crt==13.0.88 nvidia-nvtx==13.0.85
    nvidia-cuda-cupti==13.0.85)
PIP_NEEDS=(python3-venv ca-certificates)

say() {
    echo "${0##*/}: $*" >&2
}

die() {
    say "$@"
    exit 1
}

has() {
    command -v "$1" >/dev/null
}

# quietly COMMAND...: shows the command's output only if it fails, and then ends the script.
quietly() {
    local log status=0
    log=$(mktemp)
    "$@" >"$log" 2>&1 </dev/null || status=$?
    [ "$status" -eq 0 ] || cat "$log" >&2
    rm -f "$log"
    [ "$status" -eq 0 ] || die "this failed with status $status: $*"
}

python_include() {
    python3 -c 'import sysconfig; print(sysconfig.get_path("include"))'
}

# Looks for what a package provides, not for the package: a tool from elsewhere will do.
is_provided() {
    case $1 in
    gcc) has "${CC:-cc}" ;;
    g++) has "${CXX:-c++}" ;;
    libc6-dev) "${CC:-cc}" -E -x c - <<<'#include <stdio.h>' ;;
    ninja-build) has ninja ;;
    python3-venv) python3 -c 'import ensurepip, venv' ;;
    ca-certificates) [ -s /etc/ssl/certs/ca-certificates.crt ] || ! has apt-get ;;
    libcmocka-dev) pkg-config --exists cmocka ;;
    libjansson-dev) pkg-config --exists jansson ;;
    python3-dev) [ -f "$(python_include)/Python.h" ] ;;
    binutils) has readelf ;;
    openmpi-bin) has mpirun ;;
    musl-tools) has musl-gcc ;;
    libdw1) python3 -c 'import ctypes; ctypes.CDLL("libdw.so.1")' ;;
    libclang-rt-dev) compgen -G "$(clang -print-runtime-dir)/libclang_rt.fuzzer*" ;;
    gcc-aarch64-linux-gnu) has aarch64-linux-gnu-gcc ;;
    libc6-dev-arm64-cross) aarch64-linux-gnu-gcc -E -x c - <<<'#include <stdio.h>' ;;
    qemu-user) has qemu-aarch64 ;;
    *) has "$1" ;;
    esac >/dev/null 2>&1
}

# sudo may ask for a password only where someone can type it.
may_sudo() {
    has sudo && { sudo -n true 2>/dev/null || { [ -t 0 ] && sudo -v; }; }
}

# need_packages DEBIAN_PACKAGE...: installs those that are missing.
need_packages() {
    local package missing=() as_root=()
    for package in "$@"; do
        is_provided "$package" || missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0

    has apt-get || die "install what Debian calls ${missing[*]}, then run this again."
    local install=(apt-get install -y --no-install-recommends "${missing[@]}")
    say "missing: ${missing[*]}"
    if [ "$(id -u)" -ne 0 ]; then
        may_sudo || die "installing needs root. Run this, then try again:
    sudo apt-get update && sudo ${install[*]}"
        as_root=(sudo)
    fi
    say "installing with apt-get"
    # One unreachable third-party source fails the update, but needn't stop the install.
    "${as_root[@]}" apt-get update -qq >/dev/null </dev/null || true
    quietly "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive "${install[@]}"
}

pip_install() {
    need_packages "${PIP_NEEDS[@]}"
    [ -x "$VENV/bin/pip" ] || quietly python3 -m venv "$VENV"
    quietly "$VENV/bin/python" -m pip install "$@"
}

# need_requirements FILE...: installs them into $VENV. With all of them there, pip stays offline.
need_requirements() {
    local file arguments=()
    for file in "$@"; do
        arguments+=(-r "$file")
    done
    if ! "$VENV/bin/python" -m pip install --no-index "${arguments[@]}" >/dev/null 2>&1; then
        say "installing $* into .deps/venv"
        pip_install "${arguments[@]}"
    fi
}

has_recent_meson() {
    has meson && [[ $(meson --version) != 0.* ]]
}

# need_build_tools [DEBIAN_PACKAGE...]: what any build needs, and the caller's packages with it,
# so that someone who may not install is given one command.
need_build_tools() {
    need_packages gcc libc6-dev python3 meson ninja-build "$@"
    has_recent_meson && return
    say "Meson $(meson --version) is older than 1.0; installing a newer one into .deps/"
    pip_install 'meson>=1.0,<2'
    mkdir -p "$DEPS/bin"
    ln -sf "$VENV/bin/meson" "$DEPS/bin/meson"
    hash -r
}

# need_cuda_headers [MAJOR]: sets CUDA_INCLUDE to headers of at least that version.
need_cuda_headers() {
    CUDA_INCLUDE=$(scripts/find-cuda "$@" 2>/dev/null) && return
    say "fetching the CUDA headers from NVIDIA's Python packages into .deps/cuda"
    rm -rf "$DEPS/cuda" "$DEPS/wheels"
    pip_install --no-deps --target "$DEPS/wheels" "${HEADER_PACKAGES[@]}"
    mv "$DEPS/wheels/nvidia/cu$SIMULATOR_CUDA" "$DEPS/cuda"
    rm -rf "$DEPS/wheels"
    CUDA_INCLUDE=$(scripts/find-cuda "$@")
}

# Prints the nvcc of the toolkit that has the headers, else the one on PATH; fails if neither.
find_nvcc() {
    local include
    if include=$(scripts/find-cuda 2>/dev/null) && [ -x "$include/../bin/nvcc" ]; then
        realpath -s "$include/../bin/nvcc"
    else
        command -v nvcc
    fi
}

# The simulator's runtime stands in for one major version's libcudart.
simulator_runs_programs_of() {
    [[ $("$1" --version) == *"release $SIMULATOR_CUDA."* ]]
}

# configure FOLDER [MESON_ARGUMENT...]: needs CUDA_INCLUDE. MESON_ARGS adds the user's arguments.
configure() {
    local folder=$1 extra
    shift
    read -ra extra <<<"${MESON_ARGS-}"
    [ ! -f "$folder/build.ninja" ] || extra+=(--reconfigure)
    quietly meson setup "$folder" "-Dtoolkit_include=$CUDA_INCLUDE" "$@" "${extra[@]}"
}

# build_library FOLDER: the product alone, which any supported toolkit can build.
build_library() {
    configure "$1" -Dtests=disabled
    quietly ninja -C "$1"
}

# build_with_simulator: the library and the simulator in BUILD_DIR, without the tests.
build_with_simulator() {
    configure "$BUILD_DIR" -Dtests=auto
    quietly ninja -C "$BUILD_DIR" libgputime.so tests/sim/libcuda.so.1 \
        "tests/sim/libcudart.so.$SIMULATOR_CUDA" tests/sim/libgpusim_clock.so
}

# What scripts/test and scripts/lint build: everything, with every test enabled.
need_test_tools() {
    need_build_tools g++ pkg-config libcmocka-dev libjansson-dev python3-dev "${PIP_NEEDS[@]}" "$@"
    need_cuda_headers "$SIMULATOR_CUDA"
    need_requirements tests/requirements.txt tests/*/requirements.txt
}
