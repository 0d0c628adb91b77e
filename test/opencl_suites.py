"""Runs tests on OpenCL, in each of its two forms of code.

A process has room for one PoCL, and PoCL compiles slowly. So an OpenCL device that is no GPU is
hidden from the ordinary tests, unless --param=require names `opencl`. Instead, the suites
Kasuri-opencl-c and Kasuri-opencl-spirv repeat the tests that run on every device, with OpenCL as
their only one: those in SAMPLES, or with --param=full=1 or --param=opencl=all, all of them. They
have the feature opencl-only.

The features opencl-c and opencl-spirv say that a device takes that form. %{opencl-c} and
%{opencl-spirv} go before a command, and make it the device `opencl`.
"""

import copy
import json
import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import lit.formats
import lit.Test

# Short tests that between them reach most kernel families.
SAMPLES = {
    "opencl-c": [
        "Execution/donation.mlir",
        "Numerics/half-accumulation.mlir",
        "Numerics/integer-edges.mlir",
        "Numerics/masked-attention-row.mlir",
        "Numerics/nan-in-sort.mlir",
        "Numerics/sizes-off-the-tile.mlir",
    ],
    "opencl-spirv": [
        "Numerics/clamping.mlir",
        "Numerics/exact-math.mlir",
        "Numerics/i1-storage.mlir",
        "Numerics/nan-in-argmax.mlir",
        "Numerics/shared-memory-limits.mlir",
        "Numerics/sizes-off-the-tile.mlir",
    ],
}
RUNS_ON_DEVICES = re.compile(r"%\{(verify|run|devices|check-model)\}")
SUBSTITUTIONS = {
    "%{devices}": "opencl",
    # The main suite simulates, so these get the cheapest device.
    "%{simulators}": "cpu",
    "%{verify-portable}": "kasuri run --verify --results-first --all-functions --device opencl "
    "--target opencl:portable",
    "%{verify-simulated}": "echo The main suite simulates",
    "%{validate}": "echo The main suite validates",
}


class RepeatingOnOpenCl(lit.formats.ShTest):
    def __init__(self, environments: dict[str, dict[str, str]], repeats_all: bool) -> None:
        super().__init__()
        self.environments = environments
        self.repeats_all = repeats_all
        self.suites: dict[str, Any] = {}

    def getTestsForPath(
        self, suite: Any, path: tuple[str, ...], lit_config: Any, config: Any
    ) -> Iterator[Any]:
        for test in super().getTestsForPath(suite, path, lit_config, config):
            yield test
            for form in self.environments:
                if "/".join(path) in SAMPLES[form] or (
                    self.repeats_all
                    and path[0] != "Install"
                    and RUNS_ON_DEVICES.search(Path(test.getSourcePath()).read_text())
                ):
                    yield lit.Test.Test(self.suite_for(form, suite), path, self.adapt(config, form))

    def suite_for(self, form: str, main: Any) -> Any:
        if form not in self.suites:
            config = copy.copy(main.config)
            config.name = f"{main.name}-{form}"
            folder = os.path.join(main.exec_root, form)
            self.suites[form] = lit.Test.TestSuite(config.name, main.source_root, folder, config)
            # lit clears this in the suites that it finds by itself, and expects it of all.
            self.suites[form].test_times = None
        return self.suites[form]

    def adapt(self, original: Any, form: str) -> Any:
        config = copy.copy(original)
        config.environment = {**original.environment}
        config.environment.pop("OCL_ICD_VENDORS", None)
        config.environment.update(self.environments[form])
        others = {"cuda", "sm_90a", "hip", "vulkan", "lavapipe"}
        own = {"opencl", "opencl-only"}
        config.available_features = (original.available_features - others) | own
        config.substitutions = [
            (name, SUBSTITUTIONS.get(name, text)) for name, text in original.substitutions
        ]
        return config


def list_usable_devices(kasuri: str, environment: dict[str, str]) -> list[dict[str, Any]]:
    listing = subprocess.check_output([kasuri, "devices", "--json"], env=environment)
    devices = json.loads(listing)["devices"]
    return [d for d in devices if d["name"].startswith("opencl") and not d["unusable_reason"]]


def configure(config: Any, lit_config: Any) -> None:
    kasuri = shutil.which("kasuri", path=config.kasuri_tools_dir)
    system = os.environ.get("OCL_ICD_VENDORS", "/etc/OpenCL/vendors")
    newer_pocl = os.path.join(config.kasuri_source_dir, ".deps/pocl/etc/OpenCL/vendors")
    vendors = {"c": system, "spirv": newer_pocl if os.path.isdir(newer_pocl) else system}
    cache = os.path.join(config.test_exec_root, "pocl-cache")
    config.environment["POCL_CACHE_DIR"] = os.environ.get("POCL_CACHE_DIR", cache)

    environments = {}
    has_gpu = False
    for form, folder in vendors.items():
        name = f"opencl-{form}"
        settings = {"OCL_ICD_VENDORS": folder, "KASURI_OPENCL_FORM": form}
        command = shlex.join(["env", *(f"{key}={value}" for key, value in settings.items())])
        config.substitutions.append((f"%{{{name}}}", command))
        environment = {**os.environ, **config.environment, **settings}
        devices = list_usable_devices(kasuri, environment) if kasuri else []
        has_gpu |= any(not each["kind"].startswith("software") for each in devices)
        if devices:
            config.available_features.add(name)
            environments[name] = settings
        else:
            lit_config.note(f"skipping {name}: no driver in {folder} takes that form")

    required = [os.environ.get("KASURI_REQUIRE_DEVICES", ""), lit_config.params.get("require", "")]
    if not has_gpu and "opencl" not in ",".join(required).split(","):
        config.environment["OCL_ICD_VENDORS"] = "none"
        lit_config.note("OpenCL has no GPU here, so only its own tests and suites see it")
    repeats_all = bool(lit_config.params.get("full")) or lit_config.params.get("opencl") == "all"
    config.test_format = RepeatingOnOpenCl(environments, repeats_all)
