"""The interpreter's commands, as a user runs them."""

import base64
import json
import re
import stat
import subprocess
import unittest
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from site_test_case import BUILD, CORPUS, SiteTestCase, wait_until

SAXPY = CORPUS / "compute/saxpy.aco32.json"
S_NOP, S_ENDPGM, BRANCH_TO_ITSELF, S_RFE, BAD_WORD = 0xBF800000, 0xBF810000, 0xBF82FFFF, 0xBE802200, 0xFFFFFFFF


class CommandsTest(SiteTestCase):
    def saxpy(self, name: str, code: list[int] | None = None, without: tuple[str, ...] = ()) -> Path:
        case: dict[str, Any] = json.loads(SAXPY.read_text()) | {"name": name}
        if code is not None:
            case["requests"][0]["shader"]["code"] = code
        path = self.site / f"{name}.json"
        path.write_text(json.dumps({key: value for key, value in case.items() if key not in without}))
        return path

    def test_interpreting_needs_no_daemon_and_no_driver(self) -> None:
        on_device = self.lines("run", CORPUS / "edge/sdwa_selects.json")[0]
        self.stop_daemon()
        self.env["VK_ICD_FILENAMES"] = "/nonexistent"
        cases = [
            CORPUS / "edge/sdwa_selects.json",
            self.saxpy("idle", [S_ENDPGM]),
            self.saxpy("hang", [S_NOP, BRANCH_TO_ITSELF]),
        ]
        right, idle, hang = self.lines("run", "--interpret", *cases, "--step-limit", "5000", expect=1)
        self.assertEqual((right["status"], right["actual"]), ("ok", on_device["actual"]))
        self.assertEqual(idle["status"], "mismatch")
        self.assertEqual((hang["status"], hang["pass"], hang["offset"]), ("limit_exceeded", "interpret", 4))
        self.assertIsNone(self.daemon())

    def test_a_case_that_is_only_compiled_is_not_ok(self) -> None:
        case = self.saxpy("recorded", without=("dispatch", "expect"))
        for command in (["run"], ["run", "--interpret"], ["check"]):
            self.assertEqual(self.lines(*command, case)[0]["status"], "not_run")
        self.assertIn("0 of 1 ok, 0 failed, 1 not_run", self.shaderctl("run", case).stdout)

    def test_check_needs_no_expectations_and_tells_races_apart(self) -> None:
        racy = self.saxpy("racy", without=("expect",))
        case = json.loads(racy.read_text())
        # Every thread stores its id to the first word of the case's first region.
        address = int(case["memory"][0]["address"])
        case["requests"][0]["user_data"][:4] = [address & 0xFFFFFFFF, address >> 32, 4, 0x31016FAC]
        case["requests"][0]["shader"]["code"] = [0xE0700000, 0x80000000, S_ENDPGM]
        racy.write_text(json.dumps(case))
        draw = CORPUS / "draw/textured_triangle.aco32.json"
        lines = self.lines("check", self.saxpy("plain", without=("expect",)), draw, racy, "--junit", "report.xml")
        self.assertEqual([line["status"] for line in lines], ["ok", "ok", "racy"])
        self.assertEqual(
            [entry.get("type") for entry in ElementTree.parse(self.site / "report.xml").iter("skipped")], ["racy"]
        )

    def test_check_names_the_instruction_that_fast_math_rounds_otherwise(self) -> None:
        case = self.saxpy("rounding", without=("expect",))
        data = json.loads(case.read_text())
        address = int(data["memory"][0]["address"])
        data["dispatch"] = {"groups": [1]}
        data["requests"][0]["user_data"][:4] = [address & 0xFFFFFFFF, address >> 32, 4, 0x31016FAC]
        # v_cvt_f32_u32 v1, v0; s_round_mode 1; v_add_f32 v1, 2^24, v1; v_cmpx_eq_u32 1, v0; buffer_store_dword v1
        code = [0x7E020D00, 0xBFA40001, 0x060202FF, 0x4B800000, 0x7DA40081, 0xE0700000, 0x80000100, S_ENDPGM]
        data["requests"][0]["shader"]["code"] = code
        case.write_text(json.dumps(data))
        self.assertEqual(self.lines("check", case)[0]["status"], "ok")

        culprit = self.lines("check", case, "--fast-math", expect=1)[0]["culprit"]
        self.assertEqual((culprit["offset"], culprit["lane"], culprit["register"]), (8, 1, "v1"))
        self.assertEqual((culprit["expected"], culprit["actual"], culprit["traced"]), (0x4B800001, 0x4B800000, True))
        self.assertIn("v_add_f32", culprit["instruction"])
        stored = self.shaderctl("check", case, "--fast-math", "--no-trace", expect=1).stdout
        self.assertIn("stored by the compute shader at 0x14: buffer_store_dword", stored)

        self.shaderctl("reduce", case, "--fast-math", "-o", "small.txtpb")
        self.assertEqual(stat.S_IMODE((self.site / "small.txtpb").stat().st_mode), 0o600)
        self.assertEqual(self.lines("run", "small.txtpb", "--fast-math", expect=1)[0]["status"], "mismatch")
        self.assertEqual(self.lines("run", "small.txtpb")[0]["status"], "ok")

    def test_reduce_keeps_a_refusal(self) -> None:
        code = json.loads(SAXPY.read_text())["requests"][0]["shader"]["code"]
        case = self.saxpy("refused", [S_RFE, *code])
        self.assertIn("ends in .json", self.shaderctl("reduce", case, "-o", "small", expect=2).stderr)
        self.assertIn("nothing to reduce", self.shaderctl("reduce", SAXPY, "-o", "small.json", expect=1).stderr)
        self.shaderctl("reduce", case, "-o", "small.json")
        self.assertLessEqual(
            len(json.loads((self.site / "small.json").read_text())["requests"][0]["shader"]["code"]), 2
        )
        self.assertIn("s_rfe_b64", self.lines("replay", "small.json", expect=1)[0]["message"])

    def test_disassemble_lists_code_up_to_a_bad_word(self) -> None:
        self.assertRegex(
            self.shaderctl("disassemble", SAXPY).stdout, r"(?s)compute shader.*buffer_store_dword.*s_endpgm"
        )
        listing = self.shaderctl("disassemble", self.saxpy("bad", [S_NOP, BAD_WORD, S_ENDPGM]), expect=1).stdout
        self.assertRegex(listing, r"(?s)s_nop 0 +// 0x0000.*\.long 0xffffffff.*unknown_opcode")
        (self.site / "raw.bin").write_bytes(S_ENDPGM.to_bytes(4, "little"))
        self.assertIn("s_endpgm", self.shaderctl("disassemble", "raw.bin", "--stage", "compute").stdout)
        self.assertIsNone(self.daemon())

    def test_debug_info_ties_the_module_to_the_guests_instructions(self) -> None:
        self.shaderctl("compile", SAXPY, "-o", "out", "--debug-info")
        module = self.call("spirv-dis", "out/saxpy.aco32.0.spv").stdout
        source = module.split("OpSource")[1].split('"')[1].splitlines()
        for operation, instruction in (("OpStore", "buffer_store_dword"), ("OpFunctionCall", "v_mac_f32")):
            line = re.findall(r"OpLine \S+ (\d+)", re.split(operation, module)[0])[-1]
            self.assertIn(instruction, source[int(line) - 1])
        self.assertRegex(module, r'OpName \S+ "buffer_0"')
        cases = [SAXPY, CORPUS / "compute/wave_reductions.aco64.json", CORPUS / "geometry/meshlets.aco64.json"]
        self.assertEqual({line["status"] for line in self.lines("run", *cases, "--debug-info")}, {"ok"})

    def test_a_loop_limit_ends_a_hang_and_spares_shorter_loops(self) -> None:
        case = self.saxpy("hang")
        data = json.loads(case.read_text())
        address = int(data["memory"][0]["address"])
        data["requests"][0]["user_data"][:4] = [address & 0xFFFFFFFF, address >> 32, 4, 0x31016FAC]
        # v_mov_b32 v1, 1; again: v_add_nc_u32 v1, 2, v1; v_cmp_ne_u32 0, v1; s_cbranch_vccnz again; buffer_store_dword v1
        code = [0x7E020281, 0x4A020282, 0x7D8A0280, 0xBF87FFFD, 0xE0700000, 0x80000100, S_ENDPGM]
        data["requests"][0]["shader"]["code"] = code
        trips = base64.b64encode((1 + 2 * 101).to_bytes(4, "little")).decode()
        data["expect"] = [{"address": str(address), "data": trips}]
        case.write_text(json.dumps(data))
        looping = CORPUS / "compute/after_divergent_loop.aco64.json"
        self.assertEqual(
            [line["status"] for line in self.lines("run", case, looping, "--loop-limit", "100")], ["ok"] * 2
        )

    def test_replacements_are_validated_and_picked_up_by_new_workers(self) -> None:
        replacements = self.site / "replacements"
        replacements.mkdir()
        daemon = self.enterContext(
            subprocess.Popen(
                [BUILD / "bin/shaderd", "--replacements", replacements, "--log-level", "off"], env=self.env
            )
        )
        self.addCleanup(daemon.terminate)
        wait_until(self.daemon)
        original = self.lines("replay", SAXPY)[0]["requests"][0]["content_id"]
        self.shaderctl("compile", self.saxpy("idle", [S_ENDPGM]), "-o", "out")
        idle = (self.site / "out/idle.0.spv").read_bytes()

        def replace(module: bytes, name: str = f"{original}.SPV", expect: int = 0) -> None:
            (replacements / name).write_bytes(module)
            self.shaderctl("workers", "restart", expect=expect)

        replace(idle)
        request = self.lines("replay", SAXPY)[0]["requests"][0]
        self.assertEqual(request["spirv_words"], len(idle) // 4)
        self.assertNotEqual(request["content_id"], original)
        self.assertIn(f"{original}.SPV", request["warnings"][0])

        replace(idle[:-4])
        refused = self.lines("replay", SAXPY, "--skip-validation", expect=1)[0]
        self.assertEqual(refused["status"], "invalid_spirv")
        self.assertIn(f"{original}.SPV", refused["message"])

        (replacements / f"{original}.SPV").unlink()
        self.shaderctl("workers", "restart")
        self.assertEqual(self.lines("run", SAXPY)[0]["status"], "ok")
        replace(idle, "mine.spv", expect=1)
        self.assertEqual(self.lines("replay", SAXPY)[0]["requests"][0]["content_id"], original)


if __name__ == "__main__":
    unittest.main()
