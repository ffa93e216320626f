#!/usr/bin/env python3
"""Runs clang-tidy on the given files, several to a translation unit.

Nearly all of clang-tidy's time goes on the standard, Protobuf, gRPC and Catch2 headers, so the files of one
directory and target are linted together. Two files may use the same private name, so a batch that does not compile is
split until it does.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BATCH_SIZE = 16
# For a file that this build does not compile, such as an example.
DEFAULT_FLAGS = (f"-I{ROOT / 'client/include'}",)

Flags = tuple[str, ...]


def flags_by_file(build: Path) -> dict[Path, Flags]:
    """The flags that affect parsing."""
    found = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"].replace("-isystem ", "-isystem"))
        flags = tuple(word for word in words if word.startswith(("-D", "-I", "-isystem", "-std")))
        unit = Path(entry["file"])
        # A unity build compiles a generated file that includes the sources.
        sources = re.findall(r'#include "(.*)"', unit.read_text()) if unit.parent.name == "Unity" else [unit]
        found.update({Path(source).resolve(): flags for source in sources})
    return found


def lint(files: list[Path], flags: Flags) -> str:
    """What clang-tidy objects to, or nothing."""
    # Beside the files, so that their directory's .clang-tidy applies, with a suffix that no build's glob matches.
    with tempfile.NamedTemporaryFile("w", prefix=".tidy-", suffix=".unit", dir=files[0].parent) as unit:
        unit.writelines(f'#include "{file}"\n' for file in files)
        unit.flush()
        language = "-xc" if files[0].suffix == ".c" else "-xc++"
        command = ["clang-tidy", "--quiet", "--header-filter=.*", unit.name, "--", language, "-w", *flags]
        done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode == 0:
        return ""
    if len(files) == 1 or "clang-diagnostic-error" not in done.stdout:
        return done.stdout or done.stderr
    half = len(files) // 2
    return lint(files[:half], flags) + lint(files[half:], flags)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("files", type=Path, nargs="+")
    arguments = parser.parse_args()

    known = flags_by_file(arguments.build)
    groups: dict[tuple[Path, str, Flags], list[Path]] = defaultdict(list)
    for file in sorted(path.resolve() for path in arguments.files):
        default = (*DEFAULT_FLAGS, "-std=c++20") if file.suffix == ".cpp" else DEFAULT_FLAGS
        # no_X.cpp stands in for X.cpp in a build that leaves a feature out.
        flags = known.get(file.with_name(file.name.removeprefix("no_")), default)
        groups[file.parent, file.suffix, flags].append(file)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        jobs = [
            pool.submit(lint, files[first : first + BATCH_SIZE], flags)
            for (_, _, flags), files in groups.items()
            for first in range(0, len(files), BATCH_SIZE)
        ]
        findings = "".join(job.result() for job in jobs)
    print(findings, end="")
    return 1 if findings else 0


if __name__ == "__main__":
    sys.exit(main())
