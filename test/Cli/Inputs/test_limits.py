"""Inputs at the limits of docs/limits.md work, and those beyond are refused with little memory."""

import json
import resource
import struct
import subprocess
from pathlib import Path

from command import kasuri, refused


def write(name, contents, size=None):
    """The file is sparse from the end of `contents` up to `size`."""
    with open(name, "wb") as file:
        file.write(contents.encode() if isinstance(contents, str) else contents)
        file.truncate(size)
    return name


def negate(type, attribute="", before=""):
    text = f"{before}func.func @main(%x: tensor<{type}>) -> tensor<{type}> {{\n"
    text += f"%y = stablehlo.negate %x {attribute} : tensor<{type}>\n"
    return write("negate.mlir", f"{text}return %y : tensor<{type}>\n}}")


def compile(path):
    return "compile", path, "--target", "cpu", "-o", "out.ksm"


def expect(text, *arguments):
    message = refused(*arguments)
    assert text in message and len(message) < 1000, message


resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

# Rank
ones = "1x" * 63
assert kasuri("run", negate(f"{ones}2xi8"), "--input", f"{ones}2xi8=1,2").stdout.endswith("-1,-2\n")
expect("rank 65, and the limit is 64", "run", "negate.mlir", "--input", f"{ones}1x2xi8=1")
expect("1:1: error: a tensor here has rank 65", *compile(negate(f"{ones}1x2xi8")))
expect("rank far above the limit of 64", *compile(negate("1x" * 100_000 + "i8")))

# Bytes of a tensor
kasuri(*compile(negate(f"{2**23}x{2**23}xf32")))
for type in [f"{2**46 + 1}xf32", f"{2**32}x{2**32}xi8", f"0x{2**62}x4xi8", f"?x{2**63 - 1}xi8"]:
    expect(f"tensor<{type}> is above the limit of 256 TiB", *compile(negate(type)))
header = b"{'descr': '|i1', 'fortran_order': True, 'shape': (0, 4611686018427387904, 4), }"
write("empty.npy", b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header)
expect("the limit is 256 TiB", "run", negate("?x?x?xi8"), "--input", "empty.npy")


# Nesting
def branches(depth):
    text = "func.func @main(%c: tensor<i1>, %x: tensor<i8>) -> tensor<i8> {\n"
    text += "%y = ks.if %c -> tensor<i8> { ks.yield %x : tensor<i8> } else {\n" * depth
    text += "%y = ks.neg %x : tensor<i8>\n" + "ks.yield %y : tensor<i8> }\n" * depth
    return write("branches.mlir", text + "return %y : tensor<i8> }")


def aliases(depth, sign, first, form):
    lines = [f"{sign}a{n + 1} = {form.format(f'{sign}a{n}')}\n" for n in range(depth)]
    return f"{sign}a0 = {first}\n" + "".join(lines)


def calls(depth):
    text = ""
    for n in range(depth):
        text += f"func.func {f'private @f{n}' if n else '@main'}(%x: tensor<i8>) -> tensor<i8> {{\n"
        inner = f"call @f{n + 1}(%x) : (tensor<i8>) ->" if n + 1 < depth else "ks.neg %x :"
        text += f"%y = {inner} tensor<i8>\nreturn %y : tensor<i8> }}\n"
    return write("calls.mlir", text)


on_both = ["--device", "reference,cpu", "--input", "i8=3", "--expect", "i8=-3"]
kasuri("run", branches(254), "--input", "i1=0", *on_both)
expect("nest more than 256 levels", *compile(branches(255)))
kasuri("run", calls(1024), *on_both)
expect("calls nest more than 1024 functions deep", *compile(calls(1025)))
kasuri("run", negate("i8", "{a = #a4000}", aliases(4000, "#", "1", "[{0}]")), *on_both)
for depth, sign, first, form in [(30_000, "#", "1", "[{0}]"), (70, "!", "i8", "tuple<{0}, {0}>")]:
    path = negate("i8", f"{{a = {sign}a{depth}}}", aliases(depth, sign, first, form))
    expect("more than 4096 levels or 16777216 parts", *compile(path))
for expression in "-" * 200_000 + "d0", "d0" + " mod 3" * 50_000, "// >\nd0" + "+d0" * 50_000:
    path = negate("i8", before=f"#a = affine_map<(d0) -> ({expression})>\n")
    expect("error: this expression has more than 4096 operators", *compile(path))
kasuri(*compile(negate("i8", before=f"#a = affine_map<(d0) -> (d0{' mod 3 + d0' * 2000})>\n")))
subscript = f"affine.load %m[{'- ' * 200_000}%i] : memref<4xf32>"
path = write("load.mlir", f"func.func @main(%m: memref<4xf32>, %i: index) {{ %v = {subscript} }}")
expect("error: this expression has more than 4096 operators", *compile(path))
sets = "".join(f"#s{n} = affine_set<(d0) : (d0 <= {n})>\n" for n in range(300))
kasuri(*compile(negate("i8", before=sets)))
sets = "[affine_set<(d0) : (d0 >= 0)>," * 20_000 + "1" + "]" * 20_000
expect("nest more than 256 levels", *compile(negate("i8", before=f"#a = {sets}\n")))
for shape in "tensor<2147483647xi8>", "tensor<?xi8>", "!big":
    body = f"func.func @main(%x: i8) {{ %y = tensor.from_elements %x : {shape} }}"
    path = write("elements.mlir", "!big = tensor<65536x65536xi8>\n" + body)
    expect("as many elements as the op lists", *compile(path))
for array in "#a = array<index: 1>", "!t = index\n#a = array< // c\n!t>":
    expect("needs an integer or float type", *compile(negate("i8", before=array + "\n")))
path = write("result.mlir", "func.func @main() -> tensor<i8> { return %y#2147483647 : tensor<i8> }")
expect("1:45: error: no op here has a result number 2147483647", *compile(path))
driver = subprocess.run(["kasuri-opt", branches(30_000)], capture_output=True, text=True)
assert driver.returncode == 1 and "nest more than 256 levels" in driver.stderr, driver.stderr


# Files
def safetensors(header, size=None):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    return write("w.safetensors", struct.pack("<Q", size or len(text)) + text, size and size + 8)


negate("0xi8")
entry = {"dtype": "I8", "shape": [0], "data_offsets": [0, 0]}
with_weights = ["run", "negate.mlir", "--device", "reference", "--params"]
expect("there are 9999 arrays", *with_weights, safetensors({f"w{n}": entry for n in range(9999)}))
expect("nests more than 256", *with_weights, safetensors(b'{"w": {"a":' + b"[" * 100_000))
expect("limit of 128 MiB", *with_weights, safetensors(b"{", 200 << 20))
write("long.npy", b"\x93NUMPY\2\0" + struct.pack("<I", 200 << 20), 201 << 20)
expect("limit of 128 MiB", "run", "negate.mlir", "--input", "long.npy")
expect("the limit is 16 GiB", *compile(write("huge.mlir", "func.func", (16 << 30) + 1)))
expect("/dev/zero: error: this is a device", *compile("/dev/zero"))
for name in ("huge.mlir", "long.npy", "w.safetensors"):
    Path(name).unlink()

assert resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss < 1 << 20, "more than 1 GiB was used"
