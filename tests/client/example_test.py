"""The examples draw what they should, and draw on through failures and changes of the workers."""

import os
import re
import shutil
import signal
import subprocess
import time
import unittest

import cubes
from site_test_case import BUILD, PATIENCE, SiteTestCase


class ExampleTest(SiteTestCase):
    def test_draws_through_failures(self) -> None:
        command = [str(BUILD / "bin/game_loop"), "0"]
        game = self.enterContext(subprocess.Popen(command, env=self.env, stdout=subprocess.PIPE, text=True))
        self.addCleanup(game.terminate)
        last_drawn = 0

        def play_until(shaders: int) -> None:
            nonlocal last_drawn
            limit = time.monotonic() + PATIENCE
            for line in game.stdout or ():
                self.assertLess(time.monotonic(), limit, line)
                if line.startswith("frame"):
                    _, appeared, drawn, _, dropped = map(int, re.findall(r"\d+", line))
                    self.assertEqual(dropped, 0, line)
                    self.assertTrue(drawn > last_drawn or appeared == 0, line)
                    last_drawn = drawn
                    if appeared >= shaders:
                        return
            self.fail("the game ended")

        play_until(2)
        status = self.lines("status")[0]
        for worker in status["workers"]:
            if worker["pid"]:
                os.kill(worker["pid"], signal.SIGKILL)
        # Every shader so far took at least one job, so more shaders than that need the new workers.
        play_until(status["queue"]["completed"] + 2)
        status = self.lines("status")[0]
        self.assertGreater(sum(worker["restarts"] for worker in status["workers"]), 0)

        self.stop_daemon(signal.SIGKILL)
        play_until(status["queue"]["completed"] + 2)
        self.assertNotIn(self.daemon(), (None, status["pid"]))


class MiniEmulatorTest(SiteTestCase):
    def setUp(self) -> None:
        super().setUp()
        self.env["VK_INSTANCE_LAYERS"] = "VK_LAYER_KHRONOS_validation"
        self.picture = self.site / "scene.png"

    def work_in_frames(self, output: str) -> list[tuple[int, ...]]:
        """The shaders and pipelines that each had to wait for. The validation layer would print other lines."""
        lines = [line for line in output.splitlines() if not line.startswith("boot")]
        found = [re.fullmatch(r"frame \d+: [\d.]+ ms, (\d+) shaders, (\d+) pipelines", line) for line in lines]
        self.assertTrue(all(found), output[:2000])
        return [tuple(map(int, match.groups())) for match in found if match]

    def play(self, stream: os.PathLike[str] = cubes.STREAM) -> list[tuple[int, ...]]:
        work = self.work_in_frames(self.call(BUILD / "bin/mini_emulator", str(stream), self.picture, "3").stdout)
        self.assertLess(cubes.wrong_pixels(self.picture), 200)
        return work

    def test_a_second_run_compiles_nothing_in_its_frames(self) -> None:
        self.assertEqual(self.play(), [(3, 2), (0, 0), (0, 0)])
        self.stop_daemon()
        edited = self.site / "scene.stream"
        edited.write_text(cubes.STREAM.read_text(), encoding="utf-8-sig", newline="\r\n")
        self.assertEqual(self.play(edited), [(0, 0)] * 3)

    def test_draws_through_a_worker_swap(self) -> None:
        self.call("cmake", "--install", BUILD, "--prefix", self.site)
        self.env["LD_LIBRARY_PATH"] = str(next(self.site.rglob("libshaderd.so")).parent)
        command = [str(word) for word in (BUILD / "bin/mini_emulator", cubes.STREAM, self.picture, "1000000")]
        game = self.enterContext(subprocess.Popen(command, env=self.env, stdout=subprocess.PIPE, text=True))
        self.addCleanup(game.terminate)
        frames = (work for line in game.stdout or () for work in self.work_in_frames(line))
        self.assertEqual([next(frames), next(frames)], [(3, 2), (0, 0)])

        worker, rebuilt = self.site / "bin/shaderd-worker", self.site / "rebuilt"
        shutil.copy(worker, rebuilt)
        with rebuilt.open("ab") as file:
            file.write(b"another build")
        rebuilt.rename(worker)
        self.call(self.site / "bin/shaderctl", "workers", "restart")
        # The new worker compiles each shader again, to the same modules.
        recompiled = 0
        while recompiled < 3:
            shaders, pipelines = next(frames)
            recompiled += shaders
            self.assertEqual(pipelines, 0)
        self.assertEqual(next(frames), (0, 0))


if __name__ == "__main__":
    unittest.main()
