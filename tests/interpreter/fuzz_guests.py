"""Fixed samples of random guest programs give the interpreter's results on the device."""

import sys
import unittest

from site_test_case import SOURCE, SiteTestCase


class FuzzGuests(SiteTestCase):
    def check_sample(self, generator: str, count: int) -> None:
        program = SOURCE / "tests/tools/random_guest" / generator
        self.call(sys.executable, "-B", program, "0", "--count", str(count), "-o", "guests")
        # A racy or undefined result would be the generator's fault, and would hide the recompiler's.
        self.assertEqual([line["status"] for line in self.lines("check", "guests", "--validate")], ["ok"] * count)

    def test_guests_agree(self) -> None:
        self.check_sample("random-guest", 80)

    def test_leftover_masks_agree(self) -> None:
        self.check_sample("random-masks", 200)

    def test_accesses_near_bounds_agree(self) -> None:
        self.check_sample("random-bounds", 100)


if __name__ == "__main__":
    unittest.main()
