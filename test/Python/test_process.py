"""What the package does to the process that it is in."""

import re
from pathlib import Path

import numpy as np

import kasuri as ks

X = np.ones(4, np.float32)


def test_running_a_module_needs_no_compiler(run_python, tmp_path):
    ks.jit(lambda x: -x).lower(X).save(tmp_path / "f.ksm")
    script = f"""
        print(*ks.load({str(tmp_path / "f.ksm")!r}).main(np.ones(4, np.float32)))
        print("libkasuri-compiler" in open("/proc/self/maps").read())
    """
    assert run_python(script).splitlines() == ["[-1. -1. -1. -1.]", "False"]


def test_ctrl_c_stops_an_endless_call(run_python, device):
    script = """
        import os, signal, threading, time
        # A background job starts with this signal ignored.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        spin = ks.jit(lambda x: ks.while_loop(lambda x: x > 0, lambda x: x * x, x))
        spin(np.float32(0.5))
        threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            spin(np.float32(1))
        except KeyboardInterrupt:
            print("interrupted, then", spin(np.float32(0.5)))
        before = time.process_time()
        time.sleep(0.5)
        print("idle" if time.process_time() - before < 0.05 else "busy")
    """
    lines = run_python(script, KASURI_DEVICE=device.name).splitlines()
    assert lines == ["interrupted, then 0.0", "idle"]


def test_compiling_leaves_signal_handlers_alone(run_python):
    script = """
        import signal
        signal.signal(signal.SIGUSR1, lambda *_: print("handled"))
        ks.jit(lambda x: -x)(np.ones(4, np.float32))
        signal.raise_signal(signal.SIGUSR1)
    """
    assert run_python(script, KASURI_DEVICE="cpu", KASURI_CACHE_DIR="").split() == ["handled"]


def test_a_forked_child_has_the_cpu_but_not_the_gpu(run_python, gpu):
    script = f"""
        import os, sys
        x = ks.asarray([1.0], "float32", {gpu.name!r})
        y = -ks.asarray([1.0])
        if os.fork() == 0:
            print(y * y, flush=True)
            try:
                np.asarray(x)
            except ks.DeviceError as error:
                print(error, flush=True)
            del x
            os._exit(0)
        print(os.wait()[1], x)
    """
    lines = run_python(script, KASURI_CACHE_DIR="").splitlines()
    assert lines[0] == "[1.]" and "spawn" in lines[1] and lines[2] == "0 [1.]"


def test_memory_stays_flat(tmp_path):
    def resident_bytes():
        return int(re.search(r"VmRSS:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024

    f = ks.jit(lambda x, y: x + y)
    f.lower(X, X).save(tmp_path / "f.ksm")
    x = ks.asarray(X)

    def work(scale):
        for _ in range(100 * scale):
            f(x, 1.0)
        for _ in range(scale):
            np.from_dlpack(ks.load(tmp_path / "f.ksm").main(X, x)[0])

    work(10)
    before = resident_bytes()
    work(1000)
    assert resident_bytes() - before < 2**20
