import subprocess

import numpy as np
import pytest

import kasuri as ks
import kasuri.numpy as knp

# Each thread reads what another writes, with no barrier between.
RACE = """
func.func @main(%x: memref<2xi32>) {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c2, %sy = %c1, %sz = %c1) {
    %other = arith.subi %c1, %tx : index
    %value = memref.load %x[%other] : memref<2xi32>
    memref.store %value, %x[%tx] : memref<2xi32>
    gpu.terminator
  }
  return
}
"""


@pytest.fixture(autouse=True)
def tests_go_to(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))


def test_print_runs_in_each_trip_of_each_call(capsys):
    def step(total, x):
        ks.print("{total}", total, {"x": x}, 3)
        return total + x.sum(), None

    run = ks.jit(lambda xs: ks.scan(step, np.float32(0), xs)[0], verify=True)
    for _ in range(2):
        run(np.array([[1, 2], [3, 4]], np.float32))
        assert capsys.readouterr().out == (
            "{total} 0 {'x': 2xf32=1,2} 3\n{total} 3 {'x': 2xf32=3,4} 3\n"
        )


def test_print_outside_jit_and_of_sizes(capsys):
    ks.print(knp.arange(3, dtype=np.uint8))
    ks.jit(lambda x: ks.print("rows", x.shape[0], sep="="), dynamic={0: {0: "n"}})(np.ones(7))
    assert capsys.readouterr().out == "3xui8=0,1,2\nrows=7\n"


def test_print_under_grad_prints_once(capsys):
    def loss(x):
        ks.print("x", x)
        return x * x

    assert float(ks.jit(ks.grad(loss))(np.float32(3))) == 6
    assert capsys.readouterr().out == "x 3\n"


def test_verify_passes_a_right_program_and_donates():
    @ks.jit(verify=True, check_nan=True, donate="x")
    def normalize(x):
        return {"y": x / knp.exp(x).sum(axis=1, keepdims=True)}

    x = np.random.default_rng(0).random((5, 9), np.float32)
    result = normalize(ks.asarray(x) + 0)["y"]
    np.testing.assert_allclose(result, x / np.exp(x).sum(axis=1, keepdims=True), rtol=1e-5)


def test_verify_names_a_planted_fault(tmp_path):
    path = tmp_path / "race.mlir"
    path.write_text(RACE)
    program = ks.compile(path, "cpu").load("cpu", verify=True)
    with pytest.raises(ks.CheckError, match=r"race.mlir:5:3: .* \[1\]: 2, expected 1") as caught:
        program.main(np.array([1, 2], np.int32))
    rerun = subprocess.run(["lit", "-v", caught.value.test], capture_output=True, text=True)
    assert "2, expected 1" in rerun.stdout


def test_check_nan_names_the_line():
    @ks.jit(check_nan=True)
    def spread(x):
        centred = x - x.mean()
        logarithm = knp.log(centred)
        return logarithm * 2

    line = spread.__wrapped__.__code__.co_firstlineno + 3
    with pytest.raises(ks.CheckError, match=rf"test_debugging.py:{line}:\d+: note: the NaN starts"):
        spread(np.array([1, 3], np.float32))


def test_a_finding_outlives_a_failure_to_write_its_test(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "absent"))
    with pytest.raises(ks.CheckError, match=r"(?s)makes a NaN.*cannot write a test") as caught:
        ks.jit(lambda x: knp.log(x), check_nan=True)(np.array([-1], np.float32))
    assert caught.value.test is None


def test_precision_reaches_the_program_and_its_cache_key():
    from kasuri import _jit

    def square(x):
        return x @ x

    x = np.eye(3, dtype=np.float32)
    assert 'ks.precision = "tf32"' in ks.jit(square, precision="tf32").lower(x).text()
    ks.jit(square)(x)
    known = set(_jit._programs)
    ks.jit(square, precision="tf32")(x)
    assert set(_jit._programs) - known
    with pytest.raises(ks.ArgumentError, match="'f32' or 'tf32'"):
        ks.jit(square, precision="half")
