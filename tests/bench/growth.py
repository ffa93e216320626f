#!/usr/bin/env python3
"""Shows how a worker's CPU time, validation included, grows with a shader's loops, branches and byte stores."""

import argparse
import json
import tempfile
from collections.abc import Callable
from pathlib import Path

from targets import Daemon, fresh_daemon

COUNTS = (500, 5000)
REPEATS = 9
ADD = 0x4A020300  # v_add_nc_u32 v1, v0, v1
END = [0xE0701000, 0x80000100, 0xBF810000]  # buffer_store_dword v1, v0, s[0:3], 0 offen; s_endpgm
PIECES: dict[str, Callable[[int], list[int]]] = {
    # s_mov_b32 s5, s4; again: ADD; s_lshr_b32 s5, s5, 1; s_cbranch_scc1 again
    "Loops": lambda _: [0xBE850304, ADD, 0x90058105, 0xBF85FFFD],
    # s_add_i32 s4, s4, 3; v_cmpx_lt_u32 s4, v0; s_cbranch_execz 1; ADD; s_mov_b32 exec_lo, -1
    "Branches": lambda _: [0x81048304, 0x7DA20004, 0xBF880001, ADD, 0xBEFE03C1],
    # ADD; buffer_store_byte v1, v0, s[0:3], 0 offen offset:N
    "Byte stores": lambda n: [ADD, 0xE0601000 | 32 * n % 4096, 0x80000100],
}


def milliseconds(daemon: Daemon, code: list[int]) -> float:
    request = {
        "shader": {"code": code + END, "wave_size": 32},
        "compute": {"group_size": [32, 1, 1]},
        "user_data": [0x10000, 0, 8192, 0x31016FAC, 7],
    }
    with tempfile.TemporaryDirectory() as directory:
        case = Path(directory, "case.json")
        case.write_text(json.dumps({"requests": [request]}))
        runs = [daemon.ask("replay", case, "--no-cache", check=True)[0]["requests"][0] for _ in range(REPEATS)]
    return float(min(run["compile_us"] + run["tools_us"] for run in runs)) / 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"), help="a Release build")
    print(f"| | {COUNTS[0]:,} | {COUNTS[1]:,} | Step |\n|---|--:|--:|--:|")
    with fresh_daemon(parser.parse_args().build.resolve(), 1) as daemon:
        for name, piece in PIECES.items():
            few, many = (milliseconds(daemon, [word for n in range(count) for word in piece(n)]) for count in COUNTS)
            print(f"| {name} | {few:.1f} ms | {many:.0f} ms | {many / few:.1f} |")


if __name__ == "__main__":
    main()
