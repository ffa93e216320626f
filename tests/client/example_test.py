"""The example draws on through a killed worker and a killed daemon."""

import os
import re
import signal
import subprocess
import time
import unittest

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


if __name__ == "__main__":
    unittest.main()
