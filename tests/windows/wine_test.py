"""The zip, unpacked and run under Wine as a game would have it, in folders whose names are not ASCII."""

import csv
import json
import os
import re
import shutil
import subprocess
import unittest
from collections import defaultdict
from pathlib import Path
from typing import Any

from site_test_case import CORPUS,  SOURCE, SiteTestCase, wait_until

WINDOWS_BUILD = Path(os.environ["SHADERD_WINDOWS_BUILD_DIR"])
SYSTEM_DLLS = {"advapi32.dll", "kernel32.dll", "msvcrt.dll"}


def windows_path(path: Path) -> str:
    return "Z:" + str(path).replace("/", "\\")


class WineTest(SiteTestCase):
    def setUp(self) -> None:
        super().setUp()
        archive = self.call(SOURCE / "deploy/archive.sh", WINDOWS_BUILD, self.site).stdout.strip()
        shutil.unpack_archive(archive, self.site)
        self.root = Path(archive).with_suffix("").rename(self.site / "игра ゲーム")
        self.data = self.site / "données 資料"
        self.data.mkdir()
        self.addCleanup(self.wine, "shaderctl", "stop")

    def command(self, program: str, *arguments: str) -> list[str]:
        """Wine sets LOCALAPPDATA itself, so it has to be changed from inside."""
        inside = [f"set LOCALAPPDATA={windows_path(self.data)}&", windows_path(self.root / f"bin/{program}.exe")]
        self.env["SHADERD_COMMAND"] = inside[0] + subprocess.list2cmdline([inside[1], *arguments])
        return ["wine", "cmd", "/c", "%SHADERD_COMMAND%"]

    def wine(self, program: str, *arguments: str) -> list[Any]:
        command = self.command(program, *arguments)
        done = subprocess.run(command, env=self.env, cwd=CORPUS, capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, 0, done.stdout[-2000:] + done.stderr)
        return [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]

    def status(self) -> Any:
        return self.wine("shaderctl", "status", "--json")[0]

    def kill(self, pid: int) -> None:
        self.call("wine", "taskkill", "/f", "/pid", str(pid))

    def processes(self) -> dict[str, list[int]]:
        """Those of this Wine, which runs one test at a time."""
        found = defaultdict(list)
        for name, pid, *_ in csv.reader(self.call("wine", "tasklist", "/fo", "csv", "/nh").stdout.splitlines()):
            found[name].append(int(pid))
        return found

    def test_the_corpus_compiles_as_on_linux(self) -> None:
        def outcomes(cases: list[Any]) -> dict[str, Any]:
            return {
                Path(case["path"].replace("\\", "/")).relative_to(base).as_posix(): (
                    case["status"],
                    [request.get("content_id") for request in case["requests"]],
                )
                for case in cases
                if "path" in case
            }

        base = CORPUS
        expected = outcomes(self.lines("replay", CORPUS))
        base = Path()
        self.assertGreater(len(expected), 100)
        self.assertEqual(outcomes(self.wine("shaderctl", "replay", "--json", ".")), expected)
        self.assertTrue((self.data / "shaderd/cache/cache-v1.sqlite").exists())

    def test_files_may_have_any_name(self) -> None:
        case = shutil.copy(CORPUS / "compute/saxpy.aco32.json", self.data / "σκιά 影.json")
        self.wine("shaderctl", "compile", windows_path(case), "-o", windows_path(self.data / "出力"))
        self.assertTrue(list(self.data.glob("出力/σκιά 影.*.spv")))

    def test_the_dll_needs_only_the_system(self) -> None:
        for file in (self.root / "bin").iterdir():
            table = self.call("x86_64-w64-mingw32-objdump", "-p", file).stdout
            needed = {name.lower() for name in re.findall(r"DLL Name: (\S+)", table)}
            own = {path.name for path in self.root.glob("bin/*.dll")}
            self.assertLessEqual(needed - own - {"vulkan-1.dll"}, SYSTEM_DLLS, file.name)
            if file.name == "libshaderd.dll":
                self.assertLessEqual(needed, SYSTEM_DLLS)
                exported = set(re.findall(r"^\t\[ *\d+\] (\w+)$", table, re.MULTILINE))
        self.assertIn("shaderd_resolve", exported)
        self.assertEqual([name for name in exported if not name.startswith("shaderd_")], [])

    def test_the_example_draws_through_failures(self) -> None:
        example = self.root / "share/shaderd/examples/game_loop.cpp"
        compiler = ["x86_64-w64-mingw32-g++-posix", "-static", "-I", str(self.root / "include")]
        self.call(*compiler, example, self.root / "lib/libshaderd.lib", "-o", self.root / "bin/game_loop.exe")
        log = self.site / "game.log"
        with log.open("w") as output:
            game = self.enterContext(subprocess.Popen(self.command("game_loop", "0"), env=self.env, stdout=output))
        self.addCleanup(game.terminate)

        def frames() -> list[tuple[int, ...]]:
            """The frame, the shaders that have appeared, and the draws that were dropped."""
            pattern = r"frame (\d+): (\d+) shaders.* (\d+) dropped"
            return [(0, 0, 0), *(tuple(map(int, row)) for row in re.findall(pattern, log.read_text()))]

        def play_on() -> Any:
            """Waits for several shaders that nobody has compiled yet."""
            so_far = frames()[-1][1]
            wait_until(lambda: frames()[-1][1] >= so_far + 4)
            self.assertEqual(frames()[-1][2], 0)
            return self.status()

        wait_until(lambda: frames()[-1][1] > 0)
        first = play_on()
        self.addCleanup(self.kill, self.processes()["game_loop.exe"][0])
        for worker in first["workers"]:
            self.kill(worker["pid"])
        self.assertGreater(sum(worker["restarts"] for worker in play_on()["workers"]), 0)

        # As a linker would, this writes the very file.
        with (self.root / "bin/shaderd-worker.exe").open("ab") as worker_file:
            worker_file.write(b"another build")
        self.wine("shaderctl", "workers", "restart")
        swapped = play_on()
        self.assertNotEqual(swapped["build_id"], first["build_id"])

        self.kill(swapped["pid"])
        successor = play_on()
        self.assertNotEqual(successor["pid"], swapped["pid"])
        self.assertCountEqual(self.processes()["shaderd-worker.exe"], [each["pid"] for each in successor["workers"]])


if __name__ == "__main__":
    unittest.main()
