#!/usr/bin/env python3
"""Compares shaderd's verdicts with those that piglit's compiler tests expect.

Exits with 1 if a test gets no verdict at all, as when it kills a worker.
"""

import argparse
import base64
import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

STAGES = {
    ".vert": "VERTEX",
    ".tesc": "TESS_CONTROL",
    ".tese": "TESS_EVALUATION",
    ".geom": "GEOMETRY",
    ".frag": "FRAGMENT",
    ".comp": "COMPUTE",
}
REFUSALS = ("compile_failed", "link_failed")


@dataclass
class Test:
    path: Path
    source: bytes
    should_pass: bool
    must_link: bool

    def request(self, link: bool) -> dict[str, Any]:
        source = {"stage": f"GLSL_STAGE_{STAGES[self.path.suffix]}", "text": base64.b64encode(self.source).decode()}
        return {"link": {"sources": [source], "separable": True}} if link else {"compile": source}


def find_tests(directories: list[Path]) -> list[Test]:
    tests = []
    for path in sorted(path for directory in directories for path in directory.rglob("*") if path.suffix in STAGES):
        source = path.read_bytes()
        if expected := re.search(rb"expect_result:\s*(pass|fail)", source):
            tests.append(Test(path, source, expected[1] == b"pass", bool(re.search(rb"check_link:\s*true", source))))
    return tests


def replay(shaderctl: list[str], requests: list[dict[str, Any]]) -> list[Any]:
    with tempfile.TemporaryDirectory() as corpus:
        for number, request in enumerate(requests):
            Path(corpus, f"{number:06}.json").write_text(json.dumps({"glsl": [request]}))
        done = subprocess.run([*shaderctl, "replay", "--json", corpus], capture_output=True, text=True, check=False)
    if done.returncode > 1:
        sys.exit(done.stderr)
    return [json.loads(line) for line in done.stdout.splitlines()]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directories", type=Path, nargs="+", help="where to look for tests")
    parser.add_argument("--shaderctl", default=str(Path(__file__).resolve().parents[2] / "build/bin/shaderctl"))
    parser.add_argument("--socket", help="the daemon's; without it, the user's daemon")
    parser.add_argument("--lower", action="store_true", help="also take every test that compiles to SPIR-V")
    arguments = parser.parse_args()
    shaderctl = [arguments.shaderctl, *(["--socket", arguments.socket] if arguments.socket else [])]
    if not (tests := find_tests(arguments.directories)):
        parser.error("found no compiler test")

    results = replay(shaderctl, [test.request(test.must_link) for test in tests])
    faults = sum(result["status"] not in ("ok", *REFUSALS) for result in results)
    matches = 0
    for test, result in zip(tests, results, strict=True):
        if result["status"] in (("ok",) if test.should_pass else REFUSALS):
            matches += 1
        else:
            print(f"{test.path}: {result['status']}: {result.get('message', 'it should have been refused')}")
    print(f"{matches} of {len(tests)} verdicts match; {faults} tests got none")

    if arguments.lower:
        valid = [
            test for test, result in zip(tests, results, strict=True) if test.should_pass and "message" not in result
        ]
        lowered = replay(shaderctl, [test.request(link=True) for test in valid])
        for test, result in zip(valid, lowered, strict=True):
            if result["status"] not in ("ok", *REFUSALS):
                print(f"{test.path}: {result['status']}: {result['message']}")
        print("Linked alone:", dict(Counter(result["status"] for result in lowered)))
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
