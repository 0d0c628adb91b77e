"""`verify` and `check_nan`: a watched copy of the program runs before each call."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from kasuri import _native
from kasuri._array import Array
from kasuri._devices import Device
from kasuri._dtypes import to_code
from kasuri._errors import CheckError
from kasuri._trees import flatten


class Checks(NamedTuple):
    source: _native.Source
    watched: _native.Module
    verify: bool
    check_nan: bool


def _snapshot(arrays: Iterable[Array]) -> list[tuple[int, tuple[int, ...], bytes]]:
    on_host = (array.__array__() for array in arrays)
    return [(to_code(each.dtype), each.shape, each.tobytes()) for each in on_host]


def _raise_findings(checker: _native.Checker) -> None:
    lines = [text for text in checker.findings() if text]
    if not lines:
        return
    folder = None
    if files := checker.test_files():
        try:
            folder = Path(tempfile.mkdtemp(prefix="kasuri-test-"))
            for name, contents in files.items():
                (folder / name).write_bytes(contents)
            lines.append(f"note: wrote a test of this kernel alone; run it with: lit -v {folder}")
        except OSError as error:
            if folder:
                shutil.rmtree(folder, ignore_errors=True)
            folder = None
            lines.append(f"note: cannot write a test of this kernel: {error}; set TMPDIR")
    raise CheckError("\n".join(lines), folder)


class CheckedFunction:
    """`function`, beside function `index` of the `watched` program."""

    def __init__(
        self,
        function: _native.Callable,
        checks: Checks,
        watched: _native.Program,
        index: int,
        device: Device,
    ) -> None:
        self.function = function
        self.checks = checks
        self.device = device
        self.name, result_count = checks.watched.functions()[index]
        self.watched = _native.Callable(watched, index, flatten((0,) * result_count)[1], False)

    def call(self, arguments: _native.Arguments) -> Any:
        checker = _native.Checker(self.checks.verify, self.checks.check_nan, self.device.name)
        self.watched.watch(arguments, checker)
        _raise_findings(checker)
        if not self.checks.verify:
            return self.function.call(arguments)
        # The call may overwrite those that are donated.
        given = _snapshot(Array(tensor) for tensor in arguments.tensors)
        results = self.function.call(arguments)
        checker.check_results(self.checks.source, self.name, given, _snapshot(flatten(results)[0]))
        _raise_findings(checker)
        return results
