"""Usage: resident_loops.py FOLDER DEVICES. Loops and chains that must become one kernel."""

import pathlib
import re
import subprocess
import sys

import jax
import jax.numpy as jnp
from jax import lax

folder, devices = pathlib.Path(sys.argv[1]), sys.argv[2]
folder.mkdir(exist_ok=True)


def floats(*shape):
    return jax.ShapeDtypeStruct(shape, jnp.float32)


def training(hidden, steps):
    def train(x, t, v, v0, w):
        def step(weights, _):
            v, v0, w, w0 = weights
            z = jnp.tanh(x @ v + v0)
            error = t - (z @ w / hidden + w0)
            delta = (error @ w.T) * (1 - z * z)
            v, v0 = v + 0.01 * (x.T @ delta), v0 + 0.01 * delta.sum(0)
            return (v, v0, w + 0.01 * (z.T @ error), w0 + 0.01 * error.sum(0)), (error**2).mean()

        return lax.scan(step, (v, v0, w, jnp.zeros(1)), length=steps)

    return train, floats(20, 1), floats(20, 1), floats(1, hidden), floats(hidden), floats(hidden, 1)


def recurrent(batch, hidden):
    def cell(h, inputs, w, u, bias):
        def step(h, x):
            h = jnp.tanh(x @ w + h @ u / hidden**0.5 + bias)
            return h, h

        return lax.scan(step, h, inputs)

    shapes = (batch, hidden), (6, batch, 8), (8, hidden), (hidden, hidden), (hidden,)
    return cell, *(floats(*shape) for shape in shapes)


def pendulums(count, steps):
    def integrate(angle, speed):
        def step(_, state):
            def slope(time, angle, speed):
                return speed, jnp.cos(time) - jnp.sin(angle) - 0.5 * speed

            time, angle, speed = state
            da, ds = slope(time, angle, speed)
            da, ds = slope(time + 0.005, angle + 0.005 * da, speed + 0.005 * ds)
            return time + 0.01, angle + 0.01 * da, speed + 0.01 * ds

        return lax.fori_loop(0, steps, step, (0.0, angle, speed))

    return integrate, floats(count), floats(count)


def jacobi(side):
    def solve(source):
        def sweep(state):
            old, _, count = state
            u = jnp.pad(old, 1)
            new = (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] + source) / 8
            return new, jnp.abs(new - old).max(), count + 1

        start = jnp.zeros_like(source), 1.0, 0
        solution, _, count = lax.while_loop(lambda state: state[1] > 1e-3, sweep, start)
        return solution * 2, count

    return solve, floats(side, side)


def kalman(x, f, h, measurements):
    f = jnp.eye(4) + 0.1 * f

    def step(state, z):
        x, p = state
        x, p = f @ x, f @ p @ f.T + 0.01 * jnp.eye(4)
        s = h @ p @ h.T + jnp.eye(2)
        inverse = jnp.array([[s[1, 1], -s[0, 1]], [-s[1, 0], s[0, 0]]])
        gain = p @ h.T @ inverse / (s[0, 0] * s[1, 1] - s[0, 1] * s[1, 0])
        x = x + gain @ (z - h @ x)
        return (x, (jnp.eye(4) - gain @ h) @ p), x

    return lax.scan(step, (x, jnp.eye(4)), measurements)


def counted_by_data(x, count):
    """Runs no trips for about half of all inputs."""
    y = lax.fori_loop(0, (count[0] * 9).astype(int), lambda i, y: y[::-1] * 0.9 + i, x + 1)
    return y.sum()


def chain(x, w):
    y = jax.nn.softmax(x @ w)
    return (y.T @ x - y.sum(0)[:, None]).max(0)


def optimiser(*tensors):
    return [0.9 * w - 0.1 * jnp.sign(g) for w, g in zip(tensors[::2], tensors[1::2], strict=True)]


LAYERS = [(300, 200), (200,), (200, 77), (77,), (77, 400)]
# The program, and its kernels on each target. A kernel that waits for other workgroups needs one
# more, to clear their count.
EVERYWHERE = {"cuda:sm_90a": 1, "rocm:gfx942": 1, "vulkan:portable": 1}
COOPERATIVE = {"cuda:sm_90a": 2, "rocm:gfx942": 2}
PROGRAMS = {
    "training": (training(10, 20), EVERYWHERE),
    "wide_training": (training(1200, 3), COOPERATIVE),
    "recurrent": (recurrent(4, 24), EVERYWHERE),
    # Every workgroup reads the whole state, so a kernel before them sets it up.
    "wide_recurrent": (recurrent(2, 768), dict.fromkeys(COOPERATIVE, 3)),
    "pendulums": (pendulums(100, 30), EVERYWHERE),
    "many_pendulums": (pendulums(16384, 3), EVERYWHERE),
    # On Vulkan this takes several slices.
    "long_pendulums": (pendulums(3, 40000), {"cuda:sm_90a": 1}),
    "jacobi": (jacobi(18), EVERYWHERE),
    "wide_jacobi": (jacobi(256), COOPERATIVE),
    "kalman": ((kalman, floats(4), floats(4, 4), floats(2, 4), floats(12, 2)), EVERYWHERE),
    # The host reads the count, between two kernels.
    "counted_by_data": ((counted_by_data, floats(70), floats(1)), dict.fromkeys(EVERYWHERE, 2)),
    "chain": ((chain, floats(9, 12), floats(12, 7)), EVERYWHERE),
    "optimiser": ((optimiser, *(floats(*shape) for shape in LAYERS for _ in "wg")), EVERYWHERE),
}


def kasuri(*arguments):
    return subprocess.run(
        ["kasuri", *map(str, arguments)], text=True, capture_output=True, check=False
    )


def launches_in_plan(text):
    """Leaves out those that stand behind a cooperative kernel."""
    plan = text[text.index("plan.func") :]
    return plan.split("} else {")[0].count("plan.launch")


problems = []
for name, ((function, *arguments), kernels) in PROGRAMS.items():
    path = folder / f"{name}.mlir"
    path.write_text(jax.jit(function).lower(*arguments).as_text())
    for target, expected in kernels.items():
        plan = kasuri("compile", path, "--target", target, "--emit", "gpu", "-o", "-")
        if plan.returncode != 0 or launches_in_plan(plan.stdout) != expected:
            found = plan.stderr or launches_in_plan(plan.stdout)
            problems.append(f"{name} on {target}: {found} kernels, not {expected}")
    on = [each for each in devices.split(",") if "long" not in name or "sim" not in each]
    for seed in range(4 if name == "counted_by_data" else 1):
        run = kasuri(
            "run",
            path,
            "--verify",
            "--results-first",
            "--quiet",
            "--seed",
            seed,
            "--device",
            ",".join(on),
        )
        if run.returncode != 0:
            problems.append(f"{name}: {run.stderr}")

# The host waits between the slices of a counted loop, and not at all for a loop of one slice.
for name, waits in ("long_pendulums", True), ("pendulums", False):
    plan = kasuri("compile", folder / f"{name}.mlir", "--target=vulkan", "--emit=gpu", "-o", "-")
    if plan.returncode != 0 or ("plan.read" in plan.stdout) != waits:
        problems.append(f"{name} {'does not wait' if waits else 'waits'} {plan.stderr}")

# HIP counts an RX 7900 XTX as 48 processors, and a grid that needs more would never run on it.
plan = kasuri(
    "compile", folder / "wide_jacobi.mlir", "--target=rocm:gfx1100", "--emit=gpu", "-o", "-"
)
needed = re.search(r"plan.cooperative_limit\n.*cmpi sge, %\w+, %c(\d+)", plan.stdout)
if not needed or int(needed[1]) > 48:
    problems.append(f"wide_jacobi on gfx1100 needs {needed and needed[1]} processors {plan.stderr}")
sys.exit("\n".join(problems) or None)
