"""What the generators share: a command line that asks for a series of seeds, and a case around a short program."""

import argparse
import base64
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from program import Program
from stages import assemble

Case = dict[str, Any]
ADDRESS = 0x100000


def series_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("seed", type=int, help="of the first program")
    parser.add_argument("-o", "--output", type=Path, required=True, help="the directory to write to")
    parser.add_argument("--count", type=int, default=1)
    return parser


def write_series(arguments: argparse.Namespace, name: str, case_of: Callable[[int], Case]) -> None:
    arguments.output.mkdir(parents=True, exist_ok=True)
    for seed in range(arguments.seed, arguments.seed + arguments.count):
        case = {"about": f"random-{name} {seed}"} | case_of(seed)
        (arguments.output / f"{name}{seed:06}.json").write_text(json.dumps(case))


def case_with_buffer(p: Program, contents: bytes, numbers: list[int], groups: int = 1) -> Case:
    """Its V# is in s[0:3]. The numbers follow that, and then the group's id."""
    request = {
        "shader": {"code": assemble("\n".join([*p.lines, "s_endpgm", ""]), p.wave_size), "wave_size": p.wave_size},
        "user_data": [ADDRESS, 0, len(contents), 0x31016FAC, *numbers],
        "compute": {"group_size": [p.threads, 1, 1], "group_id_enabled": [True, False, False]},
    }
    memory = [{"address": str(ADDRESS), "data": base64.b64encode(contents).decode()}]
    return {"requests": [request], "dispatch": {"groups": [groups]}, "memory": memory}
