#!/usr/bin/env python3
"""Compares shaderd with Mesa: the verdict on each program, whether its ESSL links, and what the two draw.

A program is a directory with one source for each stage, such as p.vert and p.frag.
"""

import argparse
import json
import subprocess
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import rendering
from llvmpipe import SHADER_TYPES, Context, RefusedError, Sources

Translation = tuple[Sources, dict[str, Any]]  # the ESSL and the reflection


def read_translation(output: Path) -> Translation:
    essl = {path.stem: path.read_bytes() for path in output.glob("*.essl")}
    return essl, json.loads((output / "reflection.json").read_text())


def translate(shaderctl: list[str], files: list[Path]) -> Translation | str:
    with tempfile.TemporaryDirectory() as output:
        command = [*shaderctl, "program", *map(str, files), "-o", output, "--essl"]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        return read_translation(Path(output)) if done.returncode == 0 else done.stderr


def refusal(sources: Sources) -> str:
    with Context(rendering.is_es(sources)) as gl:
        try:
            gl.link(sources)
        except RefusedError as error:
            return str(error)
    return ""


def judge(sources: Sources, ours: Translation | str, draws: bool) -> tuple[str, str]:
    """Gives the outcome, and a log if that is a fault."""
    if log := refusal(sources):
        return ("both refuse", "") if isinstance(ours, str) else ("only Mesa refuses", log)
    if isinstance(ours, str):
        return "only shaderd refuses", ours
    essl, reflection = ours
    if log := refusal(essl):
        return "Mesa refuses the ESSL", log
    if not draws or "frag" not in sources:
        return "both accept", ""
    original = rendering.draw(sources, reflection, translated=False)
    if not rendering.is_same(original, rendering.draw(essl, reflection, translated=True)):
        return "different images", "the images differ"
    return "the same plain image" if rendering.is_plain(original) else "the same image", ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path, nargs="+")
    parser.add_argument("--shaderctl", default=str(Path(__file__).resolve().parents[2] / "build/bin/shaderctl"))
    parser.add_argument("--socket", help="the daemon's; without it, the user's daemon")
    parser.add_argument("--draw", action="store_true", help="also compare images")
    arguments = parser.parse_args()
    shaderctl = [arguments.shaderctl, *(["--socket", arguments.socket] if arguments.socket else [])]

    # While a context lives, Mesa keeps its built-in functions.
    Context(es=True)
    outcomes: Counter[str] = Counter()
    for program in arguments.programs:
        if not (files := [path for path in sorted(program.iterdir()) if path.suffix[1:] in SHADER_TYPES]):
            parser.error(f"{program} has no source")
        sources = {path.suffix[1:]: path.read_bytes() for path in files}
        outcome, log = judge(sources, translate(shaderctl, files), arguments.draw)
        outcomes[outcome] += 1
        if log:
            print(f"{program}: {outcome}: {log.strip().splitlines()[-1]}", flush=True)
    for outcome, count in outcomes.most_common():
        print(f"{count:6} {outcome}")


if __name__ == "__main__":
    main()
