"""The zip, unpacked and run under Wine as a game would have it, in folders whose names are not ASCII."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

import cubes
from site_test_case import CORPUS, SOURCE, SiteTestCase, wait_until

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
        self.data = self.site / "données 資料 🎮"
        self.data.mkdir()
        self.addCleanup(subprocess.call, self.command("shaderctl", "stop"), env=dict(self.env))

    def command(self, program: str, *arguments: str) -> list[str]:
        """Wine sets LOCALAPPDATA itself, so it has to be changed from inside."""
        self.env["SHADERD_DATA"] = windows_path(self.data)
        self.env["SHADERD_COMMAND"] = subprocess.list2cmdline(
            [windows_path(self.root / f"bin/{program}.exe"), *arguments]
        )
        return ["wine", "cmd", "/c", "set", "LOCALAPPDATA=%SHADERD_DATA%&%SHADERD_COMMAND%"]

    def wine(self, program: str, *arguments: str) -> list[dict[str, Any]]:
        # Not a pipe, which Wine lets a daemon inherit and keep open.
        with tempfile.TemporaryFile("w+", errors="replace") as output:
            command = self.command(program, *arguments)
            status = subprocess.call(command, env=self.env, cwd=CORPUS, stdout=output, stderr=output)
            output.seek(0)
            text = output.read()
        self.assertEqual(status, 0, text[-2000:])
        return [json.loads(line) for line in text.splitlines() if line.startswith("{")]

    def status(self) -> dict[str, Any]:
        return self.wine("shaderctl", "status", "--json")[0]

    def kill(self, pid: int) -> None:
        self.call("wine", "taskkill", "/f", "/pid", str(pid))

    def processes(self, program: str) -> list[int]:
        """The host's ids of those that run from this site. Wine's own tasklist lists nothing."""
        found = []
        for file in Path("/proc").glob("[0-9]*/cmdline"):
            with contextlib.suppress(OSError):
                path = file.read_text(errors="replace").partition("\0")[0]
                if path.startswith(windows_path(self.site)) and path.endswith(f"{program}.exe"):
                    found.append(int(file.parent.name))
        return found

    def build_example(self, name: str, *libraries: str | Path) -> None:
        compiler = ["x86_64-w64-mingw32-g++-posix", "-std=c++20", "-static", "-I", str(self.root / "include")]
        source = self.root / f"share/shaderd/examples/{name}.cpp"
        self.call(*compiler, source, *libraries, self.root / "lib/libshaderd.lib", "-o", self.root / f"bin/{name}.exe")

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

    def test_the_binder_draws_the_scene(self) -> None:
        theirs = WINDOWS_BUILD / "libraries"
        flags = [f"-I{theirs}/include", f"-L{theirs}/lib", f"{theirs}/lib/libvulkan-1.dll.a", "-lpng", "-lz"]
        self.build_example("mini_emulator", self.root / "lib/libshaderd-vulkan.lib", *flags)
        for driver in SOURCE.glob(".deps/share/vulkan/icd.d/lvp_icd.*.json"):
            self.env["VK_ICD_FILENAMES"] = str(driver)
        self.wine("mini_emulator", windows_path(cubes.STREAM), windows_path(self.site / "scene.png"), "1")
        self.assertLess(cubes.wrong_pixels(self.site / "scene.png"), 200)

    def test_the_example_draws_through_failures(self) -> None:
        self.build_example("game_loop")
        log = self.site / "game.log"
        with log.open("w") as output:
            game = self.enterContext(subprocess.Popen(self.command("game_loop", "0"), env=self.env, stdout=output))
        self.addCleanup(game.terminate)

        def frames() -> list[tuple[int, ...]]:
            """The frame, the shaders that have appeared, and the draws that were dropped."""
            pattern = r"frame (\d+): (\d+) shaders.* (\d+) dropped"
            return [(0, 0, 0), *(tuple(map(int, row)) for row in re.findall(pattern, log.read_text()))]

        def play_on() -> dict[str, Any]:
            """Waits for several shaders that nobody has compiled yet."""
            so_far = frames()[-1][1]
            wait_until(lambda: frames()[-1][1] >= so_far + 4)
            self.assertEqual(frames()[-1][2], 0)
            return self.status()

        wait_until(lambda: frames()[-1][1] > 0)
        first = play_on()
        self.addCleanup(os.kill, self.processes("game_loop")[0], signal.SIGKILL)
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
        self.assertEqual(len(self.processes("shaderd-worker")), len(successor["workers"]))


if __name__ == "__main__":
    unittest.main()
