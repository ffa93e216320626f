"""shaderctl as a user runs it."""

import base64
import json
import os
import signal
import socket
import struct
import subprocess
import unittest
import zlib
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from site_test_case import BUILD, CORPUS, SOURCE, SiteTestCase, wait_until

SAXPY = CORPUS / "compute/saxpy.aco32.json"
TRIANGLE = CORPUS / "draw/textured_triangle.aco32.json"
SAXPY_CASES = sorted(CORPUS.glob("compute/saxpy.*.json"))
S_NOP, S_BRANCH, S_ENDPGM = 0xBF800000, 0xBF820000, 0xBF810000


def saxpy(name: str = "saxpy", code: list[int] | None = None) -> dict[str, Any]:
    case: dict[str, Any] = json.loads(SAXPY.read_text()) | {"name": name}
    if code is not None:
        case["requests"][0]["shader"]["code"] = code
    return case


def first_pixel(path: Path) -> tuple[tuple[int, ...], bytes]:
    """A PNG's size, and the one pixel that no filter changes."""
    data = path.read_bytes()
    rows = zlib.decompressobj().decompress(data[data.index(b"IDAT") + 4 :])
    return struct.unpack_from(">II", data, 16), rows[1:4]


class ShaderctlTest(SiteTestCase):
    def setUp(self) -> None:
        super().setUp()
        self.corpus = self.site / "corpus"
        self.corpus.mkdir()
        for driver in SOURCE.glob(".deps/share/vulkan/icd.d/lvp_icd.*.json"):
            self.env["VK_ICD_FILENAMES"] = str(driver)

    def add(self, file: str, case: dict[str, Any]) -> Path:
        (self.corpus / file).write_text(json.dumps(case))
        return self.corpus / file

    def test_exit_codes(self) -> None:
        self.shaderctl(expect=2)
        self.shaderctl("replay", expect=2)
        self.assertIn("absent", self.shaderctl("replay", "absent", expect=2).stderr)
        self.assertIn("no case", self.shaderctl("replay", self.corpus, expect=2).stderr)
        self.assertIn("1 to N", self.shaderctl("replay", SAXPY, "--shard", "0/2", expect=2).stderr)
        self.assertIn("nowhere", self.shaderctl("--socket", self.site / "nowhere", "status", expect=3).stderr)
        self.assertIn('"replya"', self.shaderctl("replya", SAXPY, expect=2).stderr)
        self.assertIn('"reboot"; there are restart', self.shaderctl("workers", "reboot", expect=2).stderr)
        self.assertIsNone(self.daemon())

    def test_replay_reports_the_daemons_cache_level(self) -> None:
        def levels(*flags: str) -> list[str]:
            return [line["requests"][0]["cache"] for line in self.lines("replay", SAXPY, SAXPY, "-j1", *flags)]

        self.assertEqual(levels(), ["miss", "memory"])
        self.assertEqual(levels("--no-cache"), ["miss", "miss"])
        self.stop_daemon()
        self.assertEqual(levels(), ["disk", "memory"])

    def test_bad_cases_stop_no_others_and_are_grouped(self) -> None:
        self.add("a.json", saxpy("far <&>\x1b", [S_BRANCH | 100, S_ENDPGM]))
        self.add("b.json", saxpy("far\uffff", [S_NOP, S_BRANCH | 200, S_ENDPGM]))
        self.add("c.json", saxpy("empty", []))
        self.add("d.json", saxpy("unmapped") | {"memory": []})
        self.add("e.json", saxpy())
        (self.corpus / "e.s").write_text("s_endpgm")
        lines = self.lines("replay", self.corpus, "--junit", "report.xml", expect=1)
        statuses = ["branch_out_of_range", "branch_out_of_range", "empty_code", "unmapped_memory", "ok"]
        self.assertEqual([line["status"] for line in lines], statuses)
        self.assertEqual((lines[1]["offset"], lines[1]["words"]), (4, [S_BRANCH | 200]))
        self.assertGreater(lines[4]["requests"][0]["spirv_words"], 5)
        self.assertGreater(lines[4]["requests"][0]["compile_us"], 0)

        report = ElementTree.parse(self.site / "report.xml")
        self.assertEqual([case.get("name") for case in report.iter("testcase")][:2], ["far <&>\\x1b", "far\\uffff"])
        self.assertEqual([failure.get("type") for failure in report.iter("failure")], statuses[:4])

        self.add("0.json", {"requets": []})
        text = self.shaderctl("replay", self.corpus, expect=2).stdout
        self.assertIn("requets", text)
        self.assertRegex(text, r"\n +2  branch_out_of_range")
        self.assertIn("1 of 6 ok", text)
        self.assertNotIn("\x1b", text)

    def test_shards_cover_the_corpus_once(self) -> None:
        shards = [self.lines("replay", "--shard", f"{i}/3", *SAXPY_CASES) for i in (1, 2, 3)]
        self.assertEqual([len(shard) for shard in shards], [2, 1, 1])
        self.assertCountEqual([line["name"] for shard in shards for line in shard], [p.stem for p in SAXPY_CASES])
        self.assertIn("] 2/4", self.shaderctl("replay", "--progress", *SAXPY_CASES).stderr)

    def test_baseline(self) -> None:
        def changes(*flags: str, expect: int) -> list[list[str]]:
            lines = self.lines("replay", self.corpus, "--baseline", "base.json", *flags, expect=expect)
            return [[change["kind"] for change in line["changes"]] for line in lines]

        self.add("a.json", saxpy("a", []))
        self.add("b.json", saxpy("b", [S_ENDPGM]))
        self.shaderctl("replay", self.corpus, "--save-baseline", "base.json", expect=1)
        self.assertEqual(changes(expect=0), [[], []])

        self.add("b.json", saxpy("b"))
        self.assertEqual(changes(expect=1), [[], ["output", "size"]])
        changes("--fail-on", "failure", expect=0)
        self.add("b.json", saxpy("b", []))
        self.assertEqual(changes("--fail-on", "failure", expect=1), [[], ["failure"]])

        self.add("b.json", saxpy("b", [S_ENDPGM]))
        saved = json.loads((self.site / "base.json").read_text())
        saved["cases"][1] |= {"compile_us": 0.001, "from_a_later_release": True}
        (self.site / "base.json").write_text(json.dumps(saved))
        changes(expect=0)
        changes("--fail-on", "time", expect=1)

        (self.site / "base.json").write_text(json.dumps(saved | {"version": 99}))
        self.assertIn("version 99", self.shaderctl("replay", SAXPY, "--baseline", "base.json", expect=2).stderr)

    def test_a_case_that_the_baseline_has_may_not_go_missing(self) -> None:
        def statuses(*arguments: str | Path, expect: int) -> dict[str, str]:
            lines = self.lines("replay", *arguments, "--baseline", "base.json", expect=expect)
            return {line["name"]: line["status"] for line in lines}

        for name in "abc":
            self.add(f"{name}.json", saxpy(name, [S_ENDPGM]))
        self.shaderctl("replay", self.corpus, "--save-baseline", "base.json")
        unrelated = statuses(SAXPY, "--fail-on", "size", "--junit", "report.xml", expect=1)
        self.assertEqual(unrelated, {SAXPY.stem: "ok"} | dict.fromkeys("abc", "missing"))
        failures = ElementTree.parse(self.site / "report.xml").iter("failure")
        self.assertEqual([failure.get("type") for failure in failures], ["missing"] * 3)
        statuses(SAXPY, "--allow-missing", expect=0)
        self.assertEqual(statuses(self.corpus, "--shard", "2/2", "--baseline", "base.json", expect=0), {"b": "ok"})

        self.corpus = self.corpus.rename(self.site / "moved")
        (self.corpus / "c.json").rename(self.corpus / "renamed.json")
        self.assertEqual(statuses(self.corpus, "--shard", "2/2", expect=0), {"b": "ok"})
        (self.corpus / "renamed.json").unlink()
        self.assertEqual(statuses(self.corpus, "--shard", "2/2", expect=1), {"b": "ok", "c": "missing"})

    def test_reports_name_the_workers_build(self) -> None:
        text = self.shaderctl("replay", SAXPY, "--junit", "report.xml", "--save-baseline", "base.json").stdout
        build = self.lines("status")[0]["build_id"]
        self.assertIn(f"Worker build {build}", text)
        self.assertEqual(
            [p.get("value") for p in ElementTree.parse(self.site / "report.xml").iter("property")], [build]
        )
        self.assertEqual(self.lines("replay", SAXPY)[0]["requests"][0]["build_id"], build)
        self.assertIn(f"Baseline of build {build}", self.shaderctl("replay", SAXPY, "--baseline", "base.json").stdout)

    def test_a_baseline_as_people_keep_and_edit_it(self) -> None:
        baseline = self.corpus / "a baseline.json"

        def replay_with(change: dict[str, Any], expect: int, encoding: str = "utf-8-sig") -> str:
            edited = {key: value for key, value in (saved["cases"][0] | change).items() if value is not None}
            text = json.dumps({"format": saved["format"], "version": 1, "cases": [edited]}, indent=4)
            baseline.write_text(text, encoding, newline="\r\n")
            done = self.shaderctl("replay", self.corpus, "--baseline", baseline, expect=expect)
            return done.stdout + done.stderr

        self.add("b.json", saxpy("shaderd-baseline", [S_ENDPGM]))
        self.shaderctl("replay", self.corpus, "--save-baseline", baseline)
        saved = json.loads(baseline.read_text())
        self.assertEqual(len(self.lines("replay", self.corpus, "--shard", "1/2")), 1)
        self.assertIn("1 of 1 ok", replay_with({}, 0))
        self.assertIn("0 fixed, 1 changed", replay_with({"status": " OK", "content_ids": ["1"]}, 1))
        self.assertIn('cases[0].status is "okay"', replay_with({"status": "okay"}, 2))
        self.assertIn('cases[0].spirv_words is "12"', replay_with({"spirv_words": "12"}, 2))
        self.assertIn("cases[0].content_ids[0] is 1", replay_with({"content_ids": [1]}, 2))
        self.assertIn("cases[0].name is absent", replay_with({"name": None}, 2))
        self.assertIn("UTF-16", replay_with({}, 2, "utf-16"))
        baseline.write_text(json.dumps(saved | {"cases": []}))
        self.assertIn("no cases", self.shaderctl("replay", self.corpus, "--baseline", baseline, expect=2).stderr)

    def test_compile_gives_the_same_module_for_a_case_and_its_raw_code(self) -> None:
        case = saxpy("../escape")
        self.shaderctl("compile", self.add("case.json", case), "-o", "out", "--dump", "all")
        out = self.site / "out"
        module = (out / "case.0.spv").read_bytes()
        metadata = json.loads((out / "case.0.json").read_text())
        self.assertEqual(module[:4], struct.pack("<I", 0x07230203))
        self.assertEqual(metadata["spirv_words"] * 4, len(module))
        self.assertEqual(sum(b["count"] for b in metadata["bindings"] if b["kind"] == "buffer"), 2)
        self.assertIn("s_endpgm", next(out.glob("*.s")).read_text())
        self.assertIn("digraph", next(out.glob("*.dot")).read_text())
        self.assertGreater(len(list(out.glob("*.ir"))), 1)

        request, table = case["requests"][0], case["memory"][2]
        code = request["shader"]["code"]
        (self.site / "raw.bin").write_bytes(struct.pack(f"<{len(code)}I", *code))
        (self.site / "table").write_bytes(base64.b64decode(table["data"]))
        state = ["--stage", "compute", "--wave-size", "32", "--group-size", "64,1,1", "--group-ids", "x"]
        state += ["--user-data", ",".join(map(hex, request["user_data"]))]
        state += ["--memory", hex(int(table["address"])), "table", "--save-case", "raw.txtpb"]
        self.shaderctl("compile", *state, "raw.bin", "-o", "out")
        self.assertEqual((out / "raw.0.spv").read_bytes(), module)
        self.assertEqual(self.lines("replay", "raw.txtpb")[0]["requests"][0]["content_id"], metadata["content_id"])

    def test_run_checks_what_the_device_wrote(self) -> None:
        right, wrong = saxpy("right"), saxpy("wrong")
        wrong["requests"][0]["user_data"][3] = 0
        self.add("a.json", wrong)
        self.add("b.json", right)
        lines = self.lines("run", self.corpus, "--validate", expect=1)
        self.assertEqual([line["status"] for line in lines], ["mismatch", "ok"])
        for actual, expected in zip(lines[1]["actual"], right["expect"], strict=True):
            self.assertEqual(actual["address"], expected["address"])
            self.assertEqual(len(actual["data"]), len(expected["data"]))
        self.assertNotEqual(lines[0]["actual"], lines[1]["actual"])

    def test_run_draws_and_pictures_a_mismatch(self) -> None:
        wrong = json.loads(TRIANGLE.read_text())
        texels = base64.b64decode(wrong["expect"][0]["data"])
        wrong["expect"][0]["data"] = base64.b64encode(struct.pack("<4f", 0.2, 1, 0, 1) + texels[16:]).decode()
        lines = self.lines("run", TRIANGLE, self.add("wrong.json", wrong), "--validate", "--png", "out", expect=1)
        self.assertEqual([line["status"] for line in lines], ["ok", "mismatch"])
        self.assertNotIn("pictures", lines[0])
        names = [f"out/wrong.target0.{kind}.png" for kind in ("expected", "actual", "difference")]
        self.assertEqual(lines[1]["pictures"], names)
        colours = [bytes(colour) for colour in ((51, 255, 0), (0, 0, 0), (255, 0, 0))]
        self.assertEqual([first_pixel(self.site / name) for name in names], [((16, 16), c) for c in colours])

    def test_run_draws_patches_and_meshes(self) -> None:
        cases = [CORPUS / "tessellation/terrain.aco32.json"]
        if (SOURCE / ".deps/share/vulkan").exists():  # Debian's lavapipe has no mesh shaders
            cases.append(CORPUS / "geometry/split_screen.aco32.json")
        self.assertEqual([line["status"] for line in self.lines("run", *cases, "--validate")], ["ok"] * len(cases))

    def test_run_refuses_an_inconsistent_draw(self) -> None:
        case = json.loads(TRIANGLE.read_text())
        target = case["draw"]["targets"][0]
        faults: dict[str, dict[str, Any]] = {
            "3 samples": {"samples": 3},
            "no format for a colour target": {"targets": [target | {"format": "D32_SFLOAT"}]},
            "differs in size": {"targets": [target, target | {"width": 8}]},
            "not all mapped": {"indices": {"address": "16", "bytes": 2}},
            "both tessellation stages": {"topology": "PATCH_LIST"},
        }
        for number, change in enumerate(faults.values()):
            self.add(f"{number}.json", case | {"draw": case["draw"] | change})
        for line, cause in zip(self.lines("run", self.corpus, expect=1), faults, strict=True):
            self.assertEqual(line["status"], "run_failed")
            self.assertIn(cause, line["message"])

    def test_run_leaves_features_off(self) -> None:
        case = json.loads(TRIANGLE.read_text())
        case["draw"]["topology"] = "RECTANGLE_LIST"
        line = self.lines("run", self.add("case.json", case), "--without", "tessellation_shader", expect=1)[0]
        self.assertEqual(line["status"], "unsupported_target")
        self.assertIn("wings", self.shaderctl("run", SAXPY, "--without", "wings", expect=2).stderr)

    def test_run_times_the_device(self) -> None:
        for line in self.lines("run", SAXPY, TRIANGLE, "--repeat", "4"):
            self.assertGreater(min(line["pipeline_us"], line["device_us"]), 0)

    def test_compile_takes_a_header_and_registers(self) -> None:
        case = json.loads(TRIANGLE.read_text())
        request = case["requests"][1]
        code, pixel = request["shader"]["code"], request["pixel"]
        pixel["shader_control"] = 0
        self.shaderctl("compile", self.add("case.json", {"requests": [request], "memory": case["memory"]}), "-o", "out")

        context = {0x1B3: pixel["input_ena"], 0x1B4: pixel["input_addr"], 0x1B6: 2 | 1 << 15}
        shader = {0xA: 0xC0 << 12 | 1 << 21, 0xB: len(request["user_data"]) << 1}
        tables = [*(word for pair in (context | shader).items() for word in pair), 0, 1 | 1 << 22]
        header = struct.pack("<4sI7Q", b"1234", 0x18, 0, 0, 0x60 - 0x18, 0x78 - 0x20, 0, 0x88 - 0x30, 0)
        header += struct.pack(f"<16xI6x3B3x{len(tables)}I", 2, 1, len(context), len(shader), *tables)
        (self.site / "header").write_bytes(header)
        (self.site / "raw.bin").write_bytes(struct.pack(f"<{len(code)}I", *code))
        flags = ["compile", "raw.bin", "-o", "out", "--header", "header", "--context-register", "0x1c5", "9"]
        flags += ["--user-data", ",".join(map(str, request["user_data"]))]
        for number, region in enumerate(case["memory"]):
            (self.site / f"region{number}").write_bytes(base64.b64decode(region["data"]))
            flags += ["--memory", region["address"], f"region{number}"]
        self.shaderctl(*flags, "--stage", "pixel")
        self.assertEqual((self.site / "out/raw.0.spv").read_bytes(), (self.site / "out/case.0.spv").read_bytes())
        self.assertEqual(json.loads((self.site / "out/raw.0.json").read_text())["host_stage"], "fragment")

        self.assertIn("no hull program's", self.shaderctl(*flags, "--stage", "hull", expect=2).stderr)
        self.assertIn("registers", self.shaderctl(*flags, "--stage", "pixel", "--wave-size", "32", expect=2).stderr)
        (self.site / "header").write_bytes(header[:-1])
        self.assertIn("input semantics", self.shaderctl(*flags, "--stage", "pixel", expect=2).stderr)

    def test_compile_writes_further_modules(self) -> None:
        case = json.loads(TRIANGLE.read_text())
        case["draw"]["topology"] = "RECTANGLE_LIST"
        self.shaderctl("compile", self.add("case.json", case), "-o", "out")
        stages = ["tessellation_control", "tessellation_evaluation"]
        metadata = json.loads((self.site / "out/case.0.json").read_text())
        self.assertEqual(metadata["further_modules"], [{"stage": stage} for stage in stages])
        files = [self.site / f"out/case.0.{name}spv" for name in ("", *(f"{stage}." for stage in stages))]
        self.assertEqual(sum(file.stat().st_size for file in files), 4 * metadata["spirv_words"])

    def test_bench(self) -> None:
        request = self.lines("bench", SAXPY, "--threads", "2")[0]["requests"][0]
        for figure in ("warm_ns", "daemon_hit_us", "echo_us", "cold_us", "warm_slowing"):
            self.assertGreater(request[figure], 0)
        for figure in ("warm_ns", "cold_us"):
            self.assertTrue(0 < request[f"least_{figure}"] <= request[figure])

    def test_a_replay_outlasts_a_killed_worker(self) -> None:
        cases = SAXPY_CASES * 10
        expected = [line["requests"][0]["content_id"] for line in self.lines("replay", *cases)]
        victim = next(worker for worker in self.lines("status")[0]["workers"] if worker["jobs"])
        command: list[str | Path] = [BUILD / "bin/shaderctl", "replay", "--json", "--no-cache", *cases]
        found = []
        with subprocess.Popen(command, env=self.env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as replay:
            for line in replay.stdout or ():
                found.append(json.loads(line)["requests"][0].get("content_id"))
                if len(found) == 1:
                    os.kill(victim["pid"], signal.SIGKILL)
        self.assertEqual((replay.returncode, found), (0, expected))
        wait_until(lambda: self.lines("status")[0]["workers"][victim["id"]]["restarts"] == 1)

    def test_mutual_tls(self) -> None:
        for name in ("daemon", "client", "stranger"):
            command = f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name}"
            command += f" -addext subjectAltName=IP:127.0.0.1 -keyout {name}.key -out {name}.pem"
            self.call(*command.split())
        with socket.create_server(("127.0.0.1", 0)) as probe:
            address = f"127.0.0.1:{probe.getsockname()[1]}"
        self.env["no_grpc_proxy"] = "127.0.0.1"
        flags = f"--listen {address} --tls-cert daemon.pem --tls-key daemon.key --tls-client-ca client.pem"
        daemon = subprocess.Popen([str(BUILD / "bin/shaderd"), *flags.split()], env=self.env, cwd=self.site)
        self.addCleanup(daemon.wait)
        self.addCleanup(daemon.terminate)
        wait_until(self.daemon)
        self.shaderctl("status")

        def as_user(name: str) -> list[str]:
            return f"--address {address} --tls-ca daemon.pem --tls-cert {name}.pem --tls-key {name}.key".split()

        self.assertEqual(self.lines(*as_user("client"), "replay", SAXPY)[0]["status"], "ok")
        self.shaderctl(*as_user("stranger"), "status", expect=3)

    def test_workers_and_quarantine(self) -> None:
        self.shaderctl("workers", "restart")
        before = self.lines("status")[0]["workers"][0]
        self.assertEqual(before["state"], "idle")
        self.assertEqual(self.lines("workers", "restart", "0")[0]["restarted"], 1)
        after = self.lines("status")[0]["workers"][0]
        self.assertEqual(after["restarts"], before["restarts"] + 1)
        self.assertNotEqual(after["pid"], before["pid"])
        self.assertIn(str(after["pid"]), self.shaderctl("status").stdout)
        self.shaderctl("workers", "restart", "9999", expect=2)

        self.assertEqual(self.lines("quarantine", "list"), [{"entries": []}])
        self.assertEqual(self.lines("quarantine", "clear"), [{"cleared": 0}])
        self.shaderctl("quarantine", "clear", "absent", expect=2)


if __name__ == "__main__":
    unittest.main()
