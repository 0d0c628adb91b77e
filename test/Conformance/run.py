"""Runs StableHLO's conformance programs with their inputs as run-time arguments.

Each program is compiled once, for all targets, and run once on each device. The exit status is 0
if nothing fails but what known-failures.txt lists, and nothing that it lists passes everywhere.
"""

import argparse
import importlib
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np
from checks import describe_failure, is_more_exact
from exact import exact_results
from programs import Array, Program, lift, op_names, read_sources

KNOWN_FAILURES = Path(__file__).with_name("known-failures.txt")
TIMEOUT_SECONDS = 300


@dataclass
class Outcome:
    """By device or target: why it failed, and whether it passed only by being more exact."""

    failures: dict[str, str] = field(default_factory=dict)
    more_exact: set[str] = field(default_factory=set)


def choose_sample(sources: dict[str, str]) -> list[str]:
    """The fewest programs, greedily, that have every op, and every type in each heavy family."""
    heavy = r"scatter|gather|reduce|sort|dot_general|convolution|convert"

    def features(source: str) -> set[str]:
        ops, types = op_names(source), set(re.findall(r"[x<]([a-z]+\d+)>", source))
        return ops | {f"{op}:{each}" for op in ops if re.search(heavy, op) for each in types}

    remaining = {name: features(source) for name, source in sources.items()}
    sample = []
    while remaining:
        best = max(remaining, key=lambda name: len(remaining[name]))
        sample.append(best)
        covered = remaining[best]
        remaining = {name: rest for name, has in remaining.items() if (rest := has - covered)}
    return sorted(sample)


def invoke(command: list[str]) -> str:
    """Empty if the command succeeds, and otherwise the first line of its complaint."""
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired:
        return f"no answer in {TIMEOUT_SECONDS} s"
    if done.returncode == 0:
        return ""
    lines = done.stderr.splitlines()
    reason = next((line for line in lines if "error" in line), lines[0] if lines else "")
    return f"exit status {done.returncode}: {reason}"


def load_result(path: Path, like: Array) -> Array:
    result: Array = np.load(path)
    return result.view(like.dtype) if result.dtype.kind == "V" else result


def call_by_command(kasuri: str, model: Path, device: str, program: Program) -> list[Array] | str:
    """The results, or why there are none."""
    outputs = [model.with_name(f"out{index}.npy") for index in range(len(program.checks))]
    arrays = [f"--output={path}" for path in outputs]
    for index, value in enumerate(program.inputs):
        np.save(path := model.with_name(f"in{index}.npy"), value)
        arrays.append(f"--input={path}")
    return invoke([kasuri, "run", str(model), f"--device={device}", *arrays]) or [
        load_result(path, check.expected)
        for path, check in zip(outputs, program.checks, strict=True)
    ]


def call_in_process(module: Path, device: str, program: Program) -> list[Array] | str:
    kasuri = importlib.import_module("kasuri")
    try:
        return [np.asarray(each) for each in kasuri.load(module, device).main(*program.inputs)]
    except kasuri.Error as error:
        return str(error).splitlines()[0]


def run_program(name: str, program: Program, folder: Path, options: argparse.Namespace) -> Outcome:
    outcome = Outcome()
    source = folder / f"{name}.mlir"
    source.write_text(program.text)

    def compile_for(targets: str) -> str:
        module = f"{folder}/{targets}.ksm"
        return invoke([options.kasuri, "compile", str(source), f"--target={targets}", "-o", module])

    # After a failure, compiling for each target alone finds the ones to blame.
    targets = {each: each.replace("hip", "rocm").split(":")[0] for each in options.devices}
    targets.pop("reference", None)
    targets |= {each: each for each in options.compile if each not in targets}
    joint = ",".join(dict.fromkeys(targets.values()))
    modules = dict.fromkeys(targets, joint)
    if targets and compile_for(joint):
        modules = targets
        outcome.failures = {each: why for each in targets if (why := compile_for(targets[each]))}

    for device in options.devices:
        if device in outcome.failures:
            continue
        model = source if device == "reference" else folder / f"{modules[device]}.ksm"
        if options.in_process and model != source:
            results = call_in_process(model, device, program)
        else:
            results = call_by_command(options.kasuri, model, device, program)
        if isinstance(results, str):
            outcome.failures[device] = results
            continue
        why = ""
        for index, (check, actual) in enumerate(zip(program.checks, results, strict=True)):
            problem = describe_failure(check, actual)
            exact = exact_results(program) if problem else None
            if exact and is_more_exact(check, actual, exact[index]):
                outcome.more_exact.add(device)
            else:
                why = why or problem
        if why:
            outcome.failures[device] = why
            outcome.more_exact.discard(device)
    return outcome


def run_source(name: str, source: str, options: argparse.Namespace) -> Outcome:
    program = lift(source)
    if options.keep:
        folder = options.keep / name
        folder.mkdir(parents=True, exist_ok=True)
        return run_program(name, program, folder, options)
    with tempfile.TemporaryDirectory() as temporary:
        return run_program(name, program, Path(temporary), options)


def read_known_failures() -> dict[str, tuple[list[str], str]]:
    """By program: patterns for the devices on which it fails, and the reason."""
    lines = [line for line in KNOWN_FAILURES.read_text().splitlines() if line and line[0] != "#"]
    rows = (line.split(maxsplit=2) for line in lines)
    return {name: (devices.split(","), reason) for name, devices, reason in rows}


def parse_options() -> argparse.Namespace:
    def names(text: str) -> list[str]:
        return [name for name in text.split(",") if name]

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", help="run the programs whose names match these")
    parser.add_argument("--full", action="store_true", help="run all programs, not the sample")
    parser.add_argument("--devices", type=names, default=["reference"], help="devices to run on")
    parser.add_argument("--compile", type=names, default=[], help="targets only to compile for")
    parser.add_argument("--kasuri", default="kasuri", help="the command to test")
    parser.add_argument(
        "--in-process",
        action="store_true",
        help="run modules through the Python package, for a driver that is slow to start",
    )
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--keep", type=Path, help="leave each program's files in this folder")
    parser.add_argument(
        "--data",
        type=Path,
        default=os.environ.get("KASURI_CONFORMANCE_DIR"),
        help="the programs' folder or archive (default: $KASURI_CONFORMANCE_DIR)",
    )
    options = parser.parse_args()
    if not options.data:
        parser.error("set KASURI_CONFORMANCE_DIR or --data to a copy of stablehlo/testdata")
    return options


def main() -> int:
    options = parse_options()
    sources = read_sources(options.data)
    if options.patterns:
        chosen = [name for name in sources if any(fnmatchcase(name, p) for p in options.patterns)]
    else:
        chosen = list(sources) if options.full else choose_sample(sources)
    if not chosen:
        sys.exit(f"error: found no program to run in {options.data}")

    known = read_known_failures()
    places = list(dict.fromkeys(options.devices + options.compile))
    failed, more_exact, failed_ops = Counter[str](), Counter[str](), Counter[str]()
    surprises = 0
    with ThreadPoolExecutor(options.jobs) as pool:
        outcomes = pool.map(lambda name: run_source(name, sources[name], options), chosen)
        for name, outcome in zip(chosen, outcomes, strict=True):
            patterns, reason = known.get(name, ([], ""))
            for place, why in outcome.failures.items():
                is_known = place in options.devices and any(fnmatchcase(place, p) for p in patterns)
                print(
                    f"known  {name} on {place}: {reason}"
                    if is_known
                    else f"FAIL   {name} on {place}: {why}",
                    flush=True,
                )
                surprises += not is_known
            if patterns == ["*"] and options.devices and not outcome.failures:
                print(f"PASSES {name}: remove it from {KNOWN_FAILURES.name}")
                surprises += 1
            failed.update(outcome.failures.keys())
            more_exact.update(outcome.more_exact)
            failed_ops.update(op_names(sources[name]) if outcome.failures else ())

    uses = Counter(op for name in chosen for op in op_names(sources[name]))
    for op in sorted(failed_ops):
        print(f"{op}: {uses[op] - failed_ops[op]} of the {uses[op]} programs that use it pass")
    for place in places:
        verb = "pass" if place in options.devices else "compile"
        note = (
            f", {more_exact[place]} by being more exact than expected" if more_exact[place] else ""
        )
        print(f"{place}: {len(chosen) - failed[place]} of {len(chosen)} {verb}{note}")
    return 1 if surprises else 0


if __name__ == "__main__":
    sys.exit(main())
