#!/usr/bin/env python3
"""Measures a build against another recompiler's figures, and prints a Markdown table.

The peer's figures are a TSV with the columns case, stage, status, code_words, spirv_words, compile_us and
per_draw_us. Ratios are geometric means over the requests whose status there is "ok". They count only if both
sides ran back to back on one machine.
"""

import argparse
import contextlib
import copy
import csv
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

from chart import draw_chart

CORPUS = Path(__file__).resolve().parent.parent / "corpus"
STAGES = ("compute", "vertex", "pixel")
PASSES = 3
MEGABYTE = 1e6

Json = dict[str, Any]
Request = tuple[str, str]  # a case's name, and a stage
Figures = dict[Request, dict[str, float]]
Row = tuple[str, str, str, bool]  # what is measured, the figure, the target, and whether it is met


def read_figures(tsv: str, columns: tuple[str, ...]) -> Figures:
    rows = csv.DictReader((line for line in tsv.splitlines() if not line.startswith("#")), delimiter="\t")
    return {
        (row["case"], row["stage"]): {column: float(row[column]) for column in columns}
        for row in rows
        if row.get("status", "ok") == "ok" and row[columns[0]] is not None
    }


def memory_bytes(pid: int, kind: str) -> int:
    return 1024 * int(Path(f"/proc/{pid}/status").read_text().split(f"{kind}:")[1].split()[0])


@dataclass
class Daemon:
    build: Path
    socket: Path

    def command(self, *arguments: str | Path) -> list[str | Path]:
        return [self.build / "bin/shaderctl", "--socket", self.socket, *arguments]

    def ask(self, *arguments: str | Path, check: bool = False) -> list[Json]:
        done = subprocess.run(self.command(*arguments, "--json"), capture_output=True, text=True)
        # Some cases fail on purpose.
        if not done.stdout or (check and done.returncode != 0):
            sys.exit(f"shaderctl {arguments[0]} failed: {done.stdout}{done.stderr}")
        return [json.loads(line) for line in done.stdout.splitlines()]

    def measure(self, *arguments: str | Path) -> dict[Request, Json]:
        reports: dict[Request, Json] = {}
        for case in self.ask(*arguments):
            for request, report in zip(json.loads(Path(case["path"]).read_text())["requests"], case["requests"]):
                reports |= {(case["name"], stage): report for stage in STAGES if stage in request}
        return reports

    def status(self) -> Json:
        return self.ask("status")[0]

    def worker_bytes(self, kind: str) -> int:
        return max(memory_bytes(worker["pid"], kind) for worker in self.status()["workers"])


@contextlib.contextmanager
def fresh_daemon(build: Path, workers: int) -> Iterator[Daemon]:
    with tempfile.TemporaryDirectory() as directory:
        daemon = Daemon(build, Path(directory, "socket"))
        command = [f"{build}/bin/shaderd", f"--socket={daemon.socket}", f"--cache-dir={directory}"]
        with subprocess.Popen([*command, f"--workers={workers}"], stderr=subprocess.DEVNULL) as process:
            try:
                while not daemon.socket.exists() or any(w["state"] != "idle" for w in daemon.status()["workers"]):
                    if process.poll() is not None:
                        sys.exit("the daemon did not start")
                    time.sleep(0.05)
                yield daemon
            finally:
                process.terminate()


def compile_times(build: Path, cases: list[Path], repeats: int) -> Figures:
    tsv = subprocess.check_output([build / "tests/bin/compile_bench", f"--repeats={repeats}", *cases], text=True)
    return read_figures(tsv, ("compile_us", "code_words", "spirv_words"))


def least_of(passes: int, measure: Callable[[], dict[Request, Any]]) -> dict[Request, Any]:
    """A shared machine stays slow for seconds at a time, so repeats have to be spread out."""
    runs = [measure() for _ in range(passes)]
    return {
        request: {
            name: min(run[request][name] for run in runs) for name in first if isinstance(first[name], int | float)
        }
        for request, first in runs[0].items()
    }


def ratios(peer: Figures, theirs: str, figures: dict[Request, Any], ours: str) -> dict[Request, float]:
    """The peer's figure over ours."""
    if lacking := [" ".join(request) for request in peer if ours not in figures.get(request, {})]:
        sys.exit(f"there is no {ours} for {', '.join(lacking)}")
    return {request: peer[request][theirs] / figures[request][ours] for request in peer}


def worst(speeds: dict[Request, float]) -> str:
    request = min(speeds, key=speeds.__getitem__)
    return f"{speeds[request]:.2f}× ({' '.join(request)})"


def compile_rows(peer: Figures, ours: Figures) -> Iterator[Row]:
    def per_word(column: str) -> str:
        return " against ".join(
            f"{geometric_mean(side[r][column] / side[r]['code_words'] for r in peer):.2f}" for side in (ours, peer)
        )

    speeds = ratios(peer, "compile_us", ours, "compile_us")
    speed = geometric_mean(speeds.values())
    yield "Cold compile", f"{speed:.1f}× the speed: {per_word('compile_us')} µs a guest word", "10×", speed >= 10
    yield "Its worst request", worst(speeds), "1×", min(speeds.values()) >= 1
    size = 1 / geometric_mean(ratios(peer, "spirv_words", ours, "spirv_words").values())
    yield "SPIR-V size", f"{size:.2f}×: {per_word('spirv_words')} words a guest word", "0.5×", size <= 0.5


def client_rows(build: Path, peer: Figures, cases: list[Path]) -> Iterator[Row]:
    with fresh_daemon(build, 1) as daemon:
        one = least_of(PASSES, lambda: daemon.measure("bench", *cases))
        two = daemon.measure("bench", *cases, "--threads=2")
        replayed = least_of(5, lambda: daemon.measure("replay", *cases, "--no-cache", "--jobs=1"))

    # The peer's figures are each the least of its repeats, and so ours are.
    speeds = ratios(peer, "compile_us", replayed, "compile_us")
    speed = geometric_mean(speeds.values())
    yield "`compile_us` in the worker", f"{speed:.1f}× the speed, at worst {worst(speeds)}", "8×", speed >= 8

    speeds = {request: 1000 * speed for request, speed in ratios(peer, "per_draw_us", one, "least_warm_ns").items()}
    speed = geometric_mean(speeds.values())
    typical = median(one[request]["least_warm_ns"] for request in peer)
    yield "Warm draw", f"{speed:.1f}× the speed, at worst {worst(speeds)}; median {typical:.0f} ns", "8×", speed >= 8
    slowing = geometric_mean(two[request]["warm_slowing"] for request in peer)
    yield "Warm draw on two threads", f"{slowing:.2f}× the time for each", "1×", round(slowing, 2) <= 1

    speeds = ratios(peer, "compile_us", one, "least_cold_us")
    speed = geometric_mean(speeds.values())
    usual = geometric_mean(ratios(peer, "compile_us", one, "cold_us").values())
    typical = median(one[request]["least_cold_us"] for request in peer)
    share = median(replayed[request]["tools_us"] / one[request]["least_cold_us"] for request in peer)
    figure = (
        f"{speed:.2f}× the speed of the bare compile ({usual:.2f}× by our median run), "
        f"and faster in {sum(s > 1 for s in speeds.values())} requests; "
        f"median {typical / 1000:.2f} ms, {share:.0%} of it validation"
    )
    yield "Cold request", figure, "1.3×", speed >= 1.3


def repeated(case: Json, copies: int) -> Json:
    """A wave64 compute shader that runs the case's several times. That must leave v254 and v255 alone."""
    case = copy.deepcopy(case)
    request = case["requests"][0]
    sgprs = range(len(request["user_data"]) + sum(request["compute"]["group_id_enabled"]))
    save = [0x7FFC0300]  # v_mov_b32 v254, v0
    restore = [0xBEFE04C1, 0x7E0003FE]  # s_mov_b64 exec, -1; v_mov_b32 v0, v254
    for n in sgprs:
        save += [0xD76100FF, n | (128 + n) << 9]  # v_writelane_b32 v255, sN, N
        restore += [0xD7600000 | n, 511 | (128 + n) << 9]  # v_readlane_b32 sN, v255, N
    code = request["shader"]["code"]
    end = code.index(0xBF810000)  # s_endpgm
    request["shader"]["code"] = save + (code[:end] + restore) * copies + code[end:]
    case["name"] += f".{copies}_times"
    return case


def scaling_rows(build: Path) -> Iterator[Row]:
    cases = sorted((CORPUS / "scale").glob("*.json"), key=lambda path: path.stat().st_size)
    with tempfile.TemporaryDirectory() as directory:
        largest = Path(directory, "largest.json")
        largest.write_text(json.dumps(repeated(json.loads(cases[-1].read_text()), 10)))
        cases.append(largest)
        sizes = []
        for case, figures in zip(cases, least_of(9, lambda: compile_times(build, cases, 5)).values(), strict=True):
            with fresh_daemon(build, 1) as daemon:
                # A worker keeps its memory from job to job, and its start has a higher peak than a small job.
                idle = daemon.worker_bytes("RssAnon")
                daemon.ask("replay", case, "--no-cache", "--skip-validation", check=True)
                sizes.append((figures["code_words"], figures["compile_us"], daemon.worker_bytes("RssAnon") - idle))
    for (words, us, size), (more_words, more_us, more_size) in zip(sizes, sizes[1:]):
        step = f"from {words:,.0f} to {more_words:,.0f} words"
        figure = f"{more_us / us:.1f}×: {us / 1000:.1f} to {more_us / 1000:.1f} ms"
        yield f"Time {step}", figure, "12×", more_us <= 12 * us
        figure = f"{more_size / size:.1f}×: {size / MEGABYTE:.1f} to {more_size / MEGABYTE:.1f} MB over an idle worker"
        yield f"Memory {step}", figure, "12×", more_size <= 12 * size


def replay_row(measure: str, alone: Daemon, pair: Daemon, cases: list[Path]) -> Row:
    # Twice over and the largest first, so that no case is left running by itself at the end.
    queue = sorted(2 * cases, key=lambda path: -path.stat().st_size)
    requests, seconds = [0, 0], [0.0, 0.0]
    for side in (0, 1, 1, 0) * 3:  # in turn, since the machine's speed drifts
        start = time.perf_counter()
        reports = (alone, pair)[side].ask("replay", *queue, "--no-cache", "--jobs=4")
        seconds[side] += time.perf_counter() - start
        requests[side] += sum(len(case["requests"]) for case in reports)
    one, two = (count / total for count, total in zip(requests, seconds))
    return measure, f"{two / one:.2f}×: {one:.0f} to {two:.0f} requests a second", "1.8×", two >= 1.8 * one


def replay_rows(build: Path, cases: list[Path]) -> Iterator[Row]:
    with fresh_daemon(build, 1) as alone, fresh_daemon(build, 2) as pair, tempfile.TemporaryDirectory() as directory:
        yield replay_row("Replay on two workers", alone, pair, cases)
        binaries = [Path(directory, f"{number}.binpb") for number in range(len(cases))]
        for case, binary in zip(cases, binaries):  # which also fills the cache
            subprocess.run(pair.command("compile", case, "-o", directory, "--save-case", binary), capture_output=True)
        yield replay_row("The same from binary cases", alone, pair, binaries)
        status = pair.status()
        cached = int(status["memory_cache"]["bytes"]) / MEGABYTE
        daemon = memory_bytes(status["pid"], "VmHWM") / MEGABYTE - cached
        worker = alone.worker_bytes("VmHWM") / MEGABYTE
    yield "The daemon's peak memory", f"{daemon:.0f} MB beyond the {cached:.0f} MB in its cache", "50 MB", daemon < 50
    yield "A worker's peak memory", f"{worker:.0f} MB", "64 MB", worker < 64


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("peer", type=Path, help="the peer's TSV")
    parser.add_argument("--build", type=Path, default=Path("build"), help="a Release build")
    parser.add_argument("--chart", type=Path, help="write an SVG of compile times here")
    arguments = parser.parse_args()
    build = arguments.build.resolve()

    peer = read_figures(arguments.peer.read_text(), ("compile_us", "code_words", "spirv_words", "per_draw_us"))
    if not peer:
        sys.exit(f"{arguments.peer} has no request whose status is ok")
    corpus = sorted(CORPUS.glob("*/*.json"))
    cases = [path for path in corpus if any((path.stem, stage) in peer for stage in STAGES)]
    ours = least_of(PASSES, lambda: compile_times(build, cases, 15))

    print(f"Over {len(peer)} requests:\n\n| Measure | Result | Target |\n|---|---|---|")
    for rows in (
        compile_rows(peer, ours),
        client_rows(build, peer, cases),
        scaling_rows(build),
        replay_rows(build, corpus),
    ):
        for measure, figure, target, met in rows:
            print(f"| {measure} | {figure} | {target}{'' if met else ', missed'} |", flush=True)
    if arguments.chart:
        points = ([(side[r]["code_words"], side[r]["compile_us"]) for r in peer] for side in (peer, ours))
        arguments.chart.write_text(draw_chart(*points))


if __name__ == "__main__":
    main()
