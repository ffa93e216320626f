"""Statements that reach memory. Lanes of one wave share it with no barrier, but no two meet in one store."""

import resources
from program import (
    INPUT,
    LANE,
    LAST_LANE,
    LOCAL,
    TABLES,
    THREAD,
    WAVE,
    WAVE_LDS,
    WAVE_WORK,
    WORK,
    Program,
    Scope,
    in_compute,
    statement,
)

ATOMICS = "add sub and or xor".split()
# Within a wave's own LDS and its own part of WORK: a word for each lane to share, another that is the lane's alone,
# and counters.
PRIVATE_WORDS, COUNTERS = 256, 512
SCRATCH_BYTES = 32


def permuted_word(p: Program) -> None:
    """The offset of a different word for each lane, in v12."""
    p.emit(f"v_mad_u32_u24 v12, {LANE}, {p.pick('1', '1', '5', '63')}, {p.random.randrange(64)}")
    p.emit(f"v_and_b32 v12, {p.wave_size - 1}, v12", "v_lshlrev_b32 v12, 2, v12")


def any_word(p: Program) -> None:
    """The offset of a word that some thread has written, in v12."""
    p.emit(
        p.pick(f"v_and_b32 v12, {p.wave_size - 1}, {p.vector()}", f"v_xor_b32 v12, {p.random.randrange(32)}, {LANE}")
    )
    p.emit(f"v_min_u32 v12, {LAST_LANE}, v12", "v_lshlrev_b32 v12, 2, v12")


def own_word(p: Program) -> None:
    p.emit(f"v_lshlrev_b32 v12, 2, {LANE}")


@statement("lds", in_compute, weight=2)
def access_lds(p: Program, _: Scope) -> None:
    address, operation = p.random.choice(
        [
            (permuted_word, f"ds_write_{p.pick('b32', 'b32', 'b16', 'b8')} v12, {p.vector()}"),
            (any_word, f"ds_read_{p.pick('b32', 'b32', 'i16', 'u8')} v13, v12"),
            (any_word, f"ds_{p.pick('add_u32', 'max_i32', 'min_u32', 'xor_b32')} v12, {p.vector()}"),
            (own_word, f"ds_{p.pick('add_rtn_u32', 'wrxchg_rtn_b32')} v13, v12, {p.vector()} offset:{PRIVATE_WORDS}"),
        ]
    )
    address(p)
    p.emit(f"v_add_nc_u32 v12, {WAVE_LDS}, v12", operation, "s_waitcnt lgkmcnt(0)")
    if "v13" in operation:
        p.mix("v13")


@statement("tickets", in_compute, weight=3)
def take_ticket(p: Program, _: Scope) -> None:
    """Which lane gets which ticket is open, but not which tickets an instruction hands out. Their sum shows that."""
    p.emit(f"v_mov_b32 v12, {WAVE_LDS}", "v_mov_b32 v13, 1")
    rounds = [f"v{14 + n}" for n in range(p.random.randint(1, 2))]
    p.emit(*(f"ds_add_rtn_u32 {ticket}, v12, v13 offset:{COUNTERS}" for ticket in rounds), "s_waitcnt lgkmcnt(0)")
    p.emit(f"ds_add_u32 v12, {p.pick(*rounds)} offset:{COUNTERS + 4}")


@statement("reductions", in_compute, weight=2)
def pool_atomic(p: Program, _: Scope) -> None:
    """One lane applies a total. Some stand for what each lane could apply by itself, and some only look so."""
    p.emit(f"s_mov_{p.bits} {p.mask(26)}, {p.exec}")
    p.test_lanes(p.mask(24))
    p.emit(f"s_bcnt1_i32_{p.bits} s28, {p.pick(p.exec, p.mask(24))}", *["s_and_b32 s28, s28, 1"] * p.chance(0.3))
    if p.chance(0.2):
        p.test_lanes(p.exec)
    if p.chance(0.5):
        p.emit(f"s_ff1_i32_{p.bits} s29, {p.exec}", f"s_lshl_{p.bits} {p.mask(24)}, 1, s29")
        p.emit(f"s_and_{p.bits} {p.exec}, {p.exec}, {p.mask(24)}")
    else:
        p.emit("v_mbcnt_lo_u32_b32 v12, exec_lo, 0", *["v_mbcnt_hi_u32_b32 v12, exec_hi, v12"] * (p.wave_size == 64))
        p.emit("v_cmpx_eq_u32 0, v12")
    done, factor = p.label(), p.source()
    total = p.pick(
        "mov_b32 v13, s28", f"mov_b32 v13, {factor}", f"mul_lo_u32 v13, s28, {factor}", "lshlrev_b32 v13, 3, s28"
    )
    p.emit(*[f"s_cbranch_execz {done}"] * p.chance(0.5), f"v_{total}")
    atomic = p.pick("add", "add", "sub", "xor", "or", "and", "umax", "smin")
    p.emit(f"buffer_atomic_{atomic} v13, off, {WORK}, {WAVE_WORK} offset:{4 * p.random.randrange(4)}", f"{done}:")
    p.emit(f"s_mov_{p.bits} {p.exec}, {p.mask(26)}", "s_waitcnt_vscnt null, 0")


def work_access(p: Program, name: str, data: str, suffix: str = "") -> str:
    """An access to the word of the wave's part of WORK whose offset is in v12."""
    if "aliases" not in p.kinds or p.chance(0.4):
        return f"buffer_{name} {data}, v12, {WORK}, {WAVE_WORK} offen{suffix}"
    p.emit(f"v_add_nc_u32 v12, {WAVE_WORK}, v12", "s_mov_b64 s[24:25], s[4:5]", "s_mov_b64 s[26:27], s[6:7]")
    if p.chance(0.3):
        operands = {"load": f"{data}, v12", "stor": f"v12, {data}"}.get(
            name[:4], f"{data}, " * bool(suffix) + f"v12, {data}"
        )
        return f"global_{name} {operands}, s[24:25]{suffix}"
    p.emit("s_bitset1_b32 s25, 18", "s_lshr_b32 s26, s26, 2", "s_bitset0_b32 s27, 29", "v_lshrrev_b32 v12, 2, v12")
    return f"buffer_{name} {data}, v12, s[24:27], 0 idxen{suffix}"


@statement("buffers", in_compute, weight=2)
def load_work(p: Program, _: Scope) -> None:
    any_word(p)
    p.emit(work_access(p, f"load_{p.pick('dword', 'dword', 'ushort', 'sbyte')}", "v13", " glc"), "s_waitcnt vmcnt(0)")
    p.mix("v13")


@statement("buffers", in_compute, weight=3)
def write_work(p: Program, _: Scope) -> None:
    shared = "shared_words" in p.kinds
    p.emit(f"v_mov_b32 v13, {p.vector()}")
    form = p.random.randrange(3)
    if form == 0:
        (permuted_word if shared else own_word)(p)
        p.emit(work_access(p, f"store_{p.pick('dword', 'dword', 'short', 'byte')}", "v13"))
    elif form == 1:
        (any_word if shared else own_word)(p)
        p.emit(work_access(p, f"atomic_{p.pick(*ATOMICS, 'umin', 'smax')}", "v13"))
    else:
        (permuted_word if shared else own_word)(p)
        p.emit(work_access(p, f"atomic_{p.pick(*ATOMICS, 'swap', 'inc')}", "v13", " glc"), "s_waitcnt vmcnt(0)")
        p.mix("v13")
    p.emit("s_waitcnt_vscnt null, 0")


@statement("own_records", in_compute, weight=3)
def use_records(p: Program, _: Scope) -> None:
    """Accesses at constant distances from the thread's own place, some of which reach into its neighbour's."""
    in_lds = "lds" in p.kinds and p.chance(0.5)
    stride = 4 if in_lds else p.random.choice([4, 8])
    index = LOCAL if p.threads <= p.wave_size else "v14"
    p.emit("v_mbcnt_lo_u32_b32 v14, -1, 0", *["v_mbcnt_hi_u32_b32 v14, -1, v14"] * (p.wave_size == 64))
    p.emit(f"v_lshlrev_b32 v15, {stride.bit_length() - 1}, {index}")
    if in_lds:
        p.emit(f"s_lshl_b32 s24, {WAVE}, 10", "v_add3_u32 v15, s24, v15, 0x400")
    for _step in range(p.random.randint(2, 4)):
        loads = p.chance(0.5)
        if in_lds:
            half = p.pick("0", "2")
            p.emit(f"ds_read_u16 v13, v15 offset:{half}" if loads else f"ds_write_b16 v15, {p.vector()} offset:{half}")
        else:
            access = "load_dword v13" if loads else f"store_dword {p.vector()}"
            p.emit(f"buffer_{access}, v15, {WORK}, {WAVE_WORK} offen offset:{p.pick('0', '0', '0', '4', '8')}")
        if loads:
            p.mix("v13")


@statement("scalar_reloads", in_compute, weight=2)
def reload_as_scalar(p: Program, _: Scope) -> None:
    p.emit("buffer_gl1_inv", "s_dcache_inv")
    p.emit(f"s_buffer_load_dword s24, {WORK}, {WAVE_WORK} offset:{4 * p.random.randrange(p.wave_size)} glc dlc")
    p.emit("s_waitcnt lgkmcnt(0)")
    p.mix("s24")


@statement("pointers")
def load_through_pointer(p: Program, _: Scope) -> None:
    p.emit(f"v_and_b32 v12, {resources.INPUT_BYTES // 2 - 4}, {p.vector()}")
    p.emit(
        p.pick(
            f"global_load_dwordx2 v[14:15], v12, {INPUT} offset:{4 * p.random.randrange(64)}",
            f"v_add_co_u32 v12, {p.vcc}, s10, v12\nv_add_co_ci_u32 v13, {p.vcc}, s11, 0, {p.vcc}\n"
            "flat_load_dwordx2 v[14:15], v[12:13]",
        )
    )
    p.mix(p.pick("v14", "v15"))


@statement("scratch")
def access_scratch(p: Program, _: Scope) -> None:
    for access in (f"store_dword v12, {p.vector()}", "load_dword v13, v12"):
        p.emit(f"v_and_b32 v12, {SCRATCH_BYTES - 4}, {p.vector()}", f"scratch_{access}, off")
    p.mix("v13")


@statement("formats")
def load_formatted(p: Program, _: Scope) -> None:
    p.emit(f"s_load_dwordx4 s[24:27], {TABLES}, {resources.FORMATTED + 16 * p.random.randrange(resources.RECORDS)}")
    p.emit(f"v_and_b32 v12, 63, {p.vector()}", "buffer_load_format_xyzw v[12:15], v12, s[24:27], 0 idxen")
    p.mix(p.pick("v12", "v13", "v14", "v15"))


@statement("images", in_compute)
def update_own_texel(p: Program, _: Scope) -> None:
    p.emit(f"s_load_dwordx8 s[24:31], {TABLES}, {resources.STORAGE}", f"v_mov_b32 v12, {THREAD}", "v_mov_b32 v13, 0")
    if "aliases" in p.kinds and p.chance(0.5):
        # Another T# of the image, with other selectors for the channels that it lacks.
        p.emit("s_xor_b32 s27, s27, 0x200")
    operation = p.pick("load", "store", "atomic_add", "atomic_umax")
    p.emit(f"v_mov_b32 v14, {p.vector()}", f"image_{operation} v14, v[12:13], s[24:31] dmask:1 dim:2D unorm glc")
    p.mix("v14")


def use_record(p: Program, key: str) -> None:
    """Reads through record `key` of a table of V#s or of T#s, into v14."""
    if p.chance(0.5):
        p.emit(f"s_lshl_b32 s37, {key}, 4", f"s_load_dwordx4 s[24:27], {TABLES}, s37 offset:{resources.BUFFERS}")
        p.emit(f"v_and_b32 v12, 0xfc, {p.vector()}", "buffer_load_dword v14, v12, s[24:27], 0 offen")
        return
    p.emit(f"s_lshl_b32 s37, {key}, 5", f"s_load_dwordx8 s[24:31], {TABLES}, s37 offset:{resources.TEXTURES}")
    p.emit(f"v_and_b32 v12, 7, {p.vector()}", f"v_and_b32 v13, 7, {p.vector()}")
    dmask = 1 << p.random.randrange(4)
    if p.chance(0.5):
        p.emit(f"image_load v14, v[12:13], s[24:31] dmask:{dmask} dim:2D unorm")
        return
    p.emit(f"s_load_dwordx4 s[32:35], {TABLES}, {resources.SAMPLERS + 16 * p.random.randrange(2)}")
    for axis in ("v12", "v13"):
        p.emit(
            f"v_cvt_f32_u32 {axis}, {axis}", f"v_mul_f32 {axis}, 0.375, {axis}", f"v_add_f32 {axis}, -0.5625, {axis}"
        )
    p.emit(f"image_sample_lz v14, v[12:13], s[24:31], s[32:35] dmask:{dmask} dim:2D")


@statement("tables")
def index_table(p: Program, _: Scope) -> None:
    last = resources.RECORDS - 1
    keys = [f"s_and_b32 s36, {p.scalar()}, {last}", f"s_lshr_b32 s36, {p.scalar()}, 29\ns_min_u32 s36, s36, {last}"]
    p.emit(p.pick(*keys))
    use_record(p, "s36")
    p.mix("v14")


@statement("waterfalls")
def waterfall(p: Program, _: Scope) -> None:
    head, saved = p.label(), p.mask(60)
    p.emit(f"v_and_b32 v16, {resources.RECORDS - 1}, {p.vector()}")
    p.emit(
        f"s_mov_{p.bits} {saved}, {p.exec}", f"s_cbranch_execz {head}_end", f"{head}:", "v_readfirstlane_b32 s36, v16"
    )
    p.emit(f"v_cmp_eq_u32 {p.vcc}, s36, v16", f"s_and_saveexec_{p.bits} {p.mask(38)}, {p.vcc}")
    use_record(p, "s36")
    p.emit(f"s_xor_{p.bits} {p.exec}, {p.exec}, {p.mask(38)}", f"s_cbranch_execnz {head}", f"{head}_end:")
    p.emit(f"s_mov_{p.bits} {p.exec}, {saved}")
    p.mix("v14")
