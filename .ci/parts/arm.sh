# The demo on an emulated Cortex-A72, the processor of a Raspberry Pi 4, against the same on this one.
need qemu-user-static libc6-arm64-cross
conda_python linux-aarch64 linux-aarch64 python=3.15
prefix=$KEPT/python-linux-aarch64

pins aarch64-manylinux_2_36 >pins.txt
uv pip install --quiet --python-platform aarch64-manylinux_2_36 --target packages -r pins.txt "$WHEEL"
python -m compileall -qq packages/{numba,llvmlite,numpy,tracker} # which is slow under emulation

uvx --quiet --from "$WHEEL" facewire track demo --live -o x86.jsonl
emulated_python() {
    # LLVM would read this machine's /proc/cpuinfo.
    NUMBA_CPU_NAME=cortex-a72 NUMBA_CPU_FEATURES='' NUMBA_CACHE_DIR=$KEPT PYTHONPATH=packages LD_LIBRARY_PATH=$prefix/lib \
        qemu-aarch64-static -cpu cortex-a72 -L /usr/aarch64-linux-gnu "$prefix/bin/python3.15" "$@"
}
# `track` would compile in other processes, which the emulator cannot start.
emulated_python -c 'from tracker import Tracker; Tracker()'
emulated_python -m tracker track demo --live -o arm.jsonl
python "$PARTS/same_faces.py" x86.jsonl arm.jsonl
