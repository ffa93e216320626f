"""What goes before and after a program's statements, and the case around it."""

import struct
import subprocess
from typing import Any

import resources
from memory import COUNTERS, PRIVATE_WORDS, SCRATCH_BYTES
from program import (
    GROUP_ID,
    INPUT,
    LANE,
    LAST_LANE,
    LOCAL,
    OUTPUT,
    SCALARS,
    SIZE_WORD,
    THREAD,
    VECTORS,
    WAVE,
    WAVE_LDS,
    WAVE_WORK,
    Program,
    Scope,
)

GROUPS = 2
RESULT_BYTES = 48
TARGET_SIZE = 12
# Its edges cut quads, and pass through no pixel's centre.
CUTTING_TRIANGLE = {"corner": -0.8125, "side": 2.8125}
# Clipping would split a triangle, so this one stays inside a viewport that is larger than the target.
COVERING_TRIANGLE = {"corner": -1.0, "side": 2.0}
COVERING_VIEWPORT = {"width": 3 * TARGET_SIZE, "height": 3 * TARGET_SIZE}
# Sony's prologue, which makes EXEC by a shift.
VERTEX_SHADER = """
    s_bfe_u32 s0, s2, 0x9000c
    s_bfe_u32 s1, s2, 0x90016
    s_lshl_b32 s1, s1, 12
    s_or_b32 m0, s0, s1
    s_sendmsg sendmsg(MSG_GS_ALLOC_REQ)
    s_bfe_u32 s0, s3, 0x80008
    s_sub_u32 s0, 64, s0
    s_lshr_b64 exec, -1, s0
    exp prim v0, off, off, off done
    s_and_b32 s0, s3, 0xff
    s_sub_u32 s0, 64, s0
    s_lshr_b64 exec, -1, s0
    v_and_b32 v1, 1, v5
    v_lshrrev_b32 v2, 1, v5
    v_cvt_f32_u32 v1, v1
    v_cvt_f32_u32 v2, v2
    v_mov_b32 v4, {corner}
    v_madmk_f32 v1, v1, {side}, v4
    v_madmk_f32 v2, v2, {side}, v4
    v_mov_b32 v3, 0
    v_mov_b32 v4, 1.0
    exp pos0 v1, v2, v3, v4 done
    s_endpgm
"""


def assemble(source: str, wave_size: int) -> list[int]:
    command = ["llvm-mc-19", "-triple=amdgcn", "-mcpu=gfx1013", f"-mattr=+wavefrontsize{wave_size}", "-filetype=obj"]
    elf = subprocess.run(command, input=source.encode(), stdout=subprocess.PIPE, check=True).stdout
    (table,), (count,) = struct.unpack_from("<Q", elf, 0x28), struct.unpack_from("<H", elf, 0x3C)
    sections = [struct.unpack_from("<IIQQQQ", elf, table + 64 * n) for n in range(count)]
    start, size = next((start, size) for _, _, flags, _, start, size in sections if flags & 4)
    return list(struct.unpack_from(f"<{size // 4}I", elf, start))


def uses_lds(p: Program) -> bool:
    return not p.is_pixel and bool(p.kinds & {"lds", "tickets", "barriers", "split_barriers"})


def start_values(p: Program, seed: str) -> None:
    for n, scalar in enumerate(SCALARS):
        p.emit(f"s_load_dword {scalar}, {INPUT}, {4 * n}")
    for vector in VECTORS:
        p.emit(f"v_add_nc_u32 {vector}, {p.random.getrandbits(32)}, {seed}")
        p.emit(f"v_mul_lo_u32 {vector}, {p.random.getrandbits(32) | 1}, {vector}")
    p.emit("v_mov_b32 v20, 0", f"s_mov_{p.bits} {p.flag}, 0")
    for offset in range(0, SCRATCH_BYTES * ("scratch" in p.kinds), 16):
        p.emit(f"v_mov_b32 v12, {offset}", "scratch_store_dwordx4 v12, v[1:4], off")


def shader(p: Program) -> dict[str, Any]:
    code = assemble("\n".join([*p.lines, *p.appendix, ""]), p.wave_size)
    scratch = SCRATCH_BYTES if "scratch" in p.kinds else 0
    return {"code": code, "address": str(resources.CODE), "wave_size": p.wave_size, "scratch_bytes": scratch}


def compute_case(p: Program, length: int) -> dict[str, Any]:
    waves = -(-p.threads // p.wave_size)
    p.emit(f"s_bfe_u32 {WAVE}, {SIZE_WORD}, 0x50014", f"s_mul_i32 {WAVE_WORK}, {GROUP_ID}, {waves}")
    p.emit(f"s_add_u32 {WAVE_WORK}, {WAVE_WORK}, {WAVE}", f"s_mulk_i32 {WAVE_WORK}, {resources.WAVE_BYTES}")
    p.emit(f"s_mul_i32 s24, {WAVE}, {p.wave_size}", f"s_sub_u32 s24, {p.threads - 1}, s24")
    p.emit(f"s_min_u32 {LAST_LANE}, s24, {p.wave_size - 1}", f"v_and_b32 {LANE}, {p.wave_size - 1}, {LOCAL}")
    p.emit(f"v_mad_u32_u24 {THREAD}, {GROUP_ID}, {p.threads}, {LOCAL}")
    p.emit(f"v_lshrrev_b32 v12, {p.wave_size.bit_length() - 1}, {LOCAL}", "v_add_nc_u32 v12, 1, v12")
    p.emit(f"v_mul_u32_u24 {WAVE_LDS}, {resources.WAVE_BYTES}, v12")
    start_values(p, THREAD)
    p.emit(f"s_add_u32 {SCALARS[0]}, {SCALARS[0]}, {GROUP_ID}")
    areas = (0, PRIVATE_WORDS, COUNTERS) if uses_lds(p) else ()
    if areas:
        p.emit(f"v_lshl_add_u32 v12, {LANE}, 2, {WAVE_LDS}", *(f"ds_write_b32 v12, v1 offset:{at}" for at in areas))
        p.emit(f"v_lshlrev_b32 v12, 2, {LOCAL}", "ds_write_b32 v12, v2", "s_waitcnt lgkmcnt(0)", "s_barrier")

    p.block(Scope(), length)

    p.emit("finish:")
    for at in areas if p.kinds & {"lds", "tickets"} else ():
        p.emit(f"v_lshl_add_u32 v12, {LANE}, 2, {WAVE_LDS}", f"ds_read_b32 v12, v12 offset:{at}")
        p.mix("v12")
    for scalar in SCALARS:
        p.mix(scalar)
    p.emit(f"v_mul_u32_u24 v12, {RESULT_BYTES}, {THREAD}", f"buffer_store_dwordx4 v[1:4], v12, {OUTPUT}, 0 offen")
    p.emit(f"buffer_store_dwordx4 v[5:8], v12, {OUTPUT}, 0 offen offset:16")
    p.emit(f"buffer_store_dword v20, v12, {OUTPUT}, 0 offen offset:32", "s_endpgm")

    sizes = (GROUPS * p.threads * RESULT_BYTES, GROUPS * waves * resources.WAVE_BYTES)
    state = {
        "group_size": [p.threads, 1, 1],
        "group_id_enabled": [True, False, False],
        "group_size_enabled": True,
        "lds_bytes": resources.TILE_BYTES + waves * resources.WAVE_BYTES if areas else 0,
    }
    request = {"shader": shader(p), "user_data": resources.user_data(*sizes), "compute": state}
    memory = resources.describe(p.random, *sizes, GROUPS * p.threads)
    return {"requests": [request], "dispatch": {"groups": [GROUPS]}} | memory


def pixel_case(p: Program, length: int) -> dict[str, Any]:
    p.emit(f"s_mov_{p.bits} {p.live}, {p.exec}", f"s_wqm_{p.bits} {p.exec}, {p.exec}", f"v_mov_b32 {THREAD}, v2")
    start_values(p, THREAD)

    p.block(Scope(), length)

    for scalar in SCALARS:
        p.mix(scalar)
    p.emit(*(f"v_xor_b32 v{n}, v{n}, v{n + 4}" for n in range(1, 5)), f"s_mov_{p.bits} {p.exec}, {p.live}")
    p.emit("exp mrt1 v20, off, off, off", "exp mrt0 v1, v2, v3, v4 done vm", "s_endpgm", "all_killed:")
    p.emit(f"s_mov_{p.bits} {p.exec}, 0", "exp null off, off, off, off done vm", "s_endpgm")

    triangle = CUTTING_TRIANGLE if p.has_helpers else COVERING_TRIANGLE
    vertex_code = assemble(VERTEX_SHADER.format_map(triangle), 64)
    vertex = {"shader": {"code": vertex_code, "address": str(resources.CODE - 0x10000), "wave_size": 64}}
    inputs = 1 << 1 | 1 << 15
    state = {"input_addr": inputs, "input_ena": inputs, "color_format": 0x19}
    pixel = {"shader": shader(p), "user_data": resources.user_data(16, 16), "pixel": state}
    memory = resources.describe(p.random, 16, 16, 1)
    targets = []
    for n, (format, size) in enumerate([("R32G32B32A32_UINT", 16), ("R32_SFLOAT", 4)]):
        address = resources.OUTPUT + 0x10000 * (n + 1)
        memory["memory"].append(resources.region(address, bytes(size * TARGET_SIZE**2)))
        targets.append(resources.image(address, TARGET_SIZE, TARGET_SIZE, format))
    draw = {"vertex_count": 3, "instance_count": 1, "targets": targets}
    if not p.has_helpers:
        draw["viewports"] = [COVERING_VIEWPORT]
    return {"requests": [vertex | {"user_data_base": 8, "vertex": {}}, pixel], "draw": draw} | memory
