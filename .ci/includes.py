#!/usr/bin/env python3
"""Checks what a unity build hides: that each file of the recompiler compiles alone, and its layers are one-way."""

import argparse
import itertools
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tidy import ROOT, Flags, flags_by_file

RECOMPILER = ROOT / "server/recompiler"
LAYERS = ("isa", "cfg", "ir", "analysis", "lift", "opt", "plan", "lower", "spirv", "stages")


def errors(source: str, flags: Flags) -> str:
    command = [os.environ.get("CXX", "c++"), "-fsyntax-only", "-w", "-xc++", *flags, "-"]
    done = subprocess.run(command, input=source, capture_output=True, text=True)
    return done.stderr if done.returncode else ""


def batched_files(build: Path, known: dict[Path, Flags]) -> dict[Path, Flags]:
    """The sources that the build never compiles alone, and those headers beside them that no source has first."""
    files = {}
    for unit in build.glob("**/Unity/*.cxx"):
        for source in map(Path, re.findall(r'#include "(.*)"', unit.read_text())):
            if source in known and source.is_relative_to(RECOMPILER):
                files[source] = known[source]
                lone = (header for header in source.parent.glob("*.h") if not header.with_suffix(".cpp").exists())
                files.update(dict.fromkeys(lone, known[source]))
    return files


def layer_faults(known: dict[Path, Flags]) -> list[str]:
    faults = [
        f"{file} includes by a relative path\n"
        for file in RECOMPILER.rglob("*.[ch]*")
        if re.search(r'#include "(?!recompiler/|common/)|#include ".*\.\.', file.read_text())
    ]
    for lower, upper in itertools.combinations(LAYERS, 2):
        flags = known[next((RECOMPILER / lower).glob("*.cpp"))]
        header = min((RECOMPILER / upper).glob("*.h")).relative_to(RECOMPILER.parent)
        if not re.search("No such file|file not found", errors(f'#include "{header}"', flags)):
            faults.append(f"{lower} can include {header}\n")
    return faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    build = parser.parse_args().build
    known = flags_by_file(build)
    files = batched_files(build, known)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        faults = [*pool.map(lambda file: errors(f'#include "{file}"', files[file]), files), *layer_faults(known)]
    print("".join(faults), end="")
    return 1 if any(faults) or not files else 0


if __name__ == "__main__":
    sys.exit(main())
