"""A fixed sample of random guest programs gives the interpreter's results on the device."""

import sys
import unittest

from site_test_case import SOURCE, SiteTestCase

PROGRAMS = 80


class FuzzGuests(SiteTestCase):
    def test_the_sample_agrees(self) -> None:
        generator = SOURCE / "tests/tools/random_guest/random-guest"
        self.call(sys.executable, "-B", generator, "0", "--count", str(PROGRAMS), "-o", "guests")
        # A racy or undefined result would be the generator's fault, and would hide the recompiler's.
        self.assertEqual([line["status"] for line in self.lines("check", "guests", "--validate")], ["ok"] * PROGRAMS)


if __name__ == "__main__":
    unittest.main()
