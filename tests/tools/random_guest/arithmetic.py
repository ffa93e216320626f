"""Statements that compute within a lane, on scalars, or across a wave."""

from program import LANE, LAST_LANE, Program, Scope, in_compute, statement, unmasked

UNARY = "not_b32 bfrev_b32 ffbh_u32 ffbl_b32 ffbh_i32".split()
BINARY = """add_nc_u32 sub_nc_u32 subrev_nc_u32 and_b32 or_b32 xor_b32 xnor_b32 min_i32 max_u32 lshlrev_b32 lshrrev_b32
    ashrrev_i32 mul_u32_u24 mul_hi_i32_i24""".split()
WIDE_BINARY = """mul_lo_u32 mul_hi_u32 mul_hi_i32 bcnt_u32_b32 bfm_b32 cvt_pk_u16_u32 cvt_pk_i16_i32 pk_add_u16 pk_sub_i16
    pk_mul_lo_u16 pk_max_i16 pk_lshrrev_b16 add_nc_u16 min_i16 lshlrev_b16""".split()
TERNARY = """mad_i32_i24 bfe_u32 bfe_i32 bfi_b32 alignbit_b32 perm_b32 med3_i32 max3_u32 sad_u8 sad_u32 lerp_u8 add3_u32
    lshl_add_u32 xad_u32 and_or_b32 mad_u16 mad_i32_i16""".split()
SELECTS = "BYTE_0 BYTE_1 BYTE_3 WORD_0 WORD_1 DWORD".split()
SCALAR_BINARY = """add_u32 sub_i32 mul_i32 mul_hi_u32 xor_b32 andn2_b32 orn2_b32 lshl_b32 ashr_i32 min_u32 max_i32
    absdiff_i32 lshl2_add_u32 pack_lh_b32_b16 bfm_b32""".split()
DPP_CONTROLS = """quad_perm:[1,0,3,2] quad_perm:[2,2,0,1] row_shl:3 row_shr:1 row_shr:8 row_ror:5 row_mirror
    row_half_mirror row_share:6 row_xmask:4""".split()


@statement("integers", weight=2)
def integer_operation(p: Program, _: Scope) -> None:
    p.emit(
        f"v_mov_b32 v12, {p.vector()}",
        p.pick(
            f"v_{p.pick(*UNARY)} v12, {p.source()}",
            f"v_{p.pick(*BINARY, *WIDE_BINARY)} v12, {p.source()}, {p.vector()}",
            f"v_{p.pick(*TERNARY)} v12, {p.source()}, {p.vector()}, {p.vector()}",
            f"v_{p.pick(*BINARY)}_sdwa v12, {p.vector()}, sext({p.vector()}) dst_sel:{p.pick(*SELECTS)}"
            f" dst_unused:UNUSED_{p.pick('PAD', 'SEXT', 'PRESERVE')} src0_sel:{p.pick(*SELECTS)}"
            f" src1_sel:{p.pick(*SELECTS)}",
        ),
    )
    p.mix("v12")


@statement("wide")
def wide_operation(p: Program, _: Scope) -> None:
    low, high = p.vector(), p.vector()
    p.emit(f"v_mov_b32 v12, {low}", f"v_mov_b32 v13, {high}")
    p.emit(
        p.pick(
            f"v_mad_u64_u32 v[12:13], {p.vcc}, {p.vector()}, {p.source()}, v[12:13]",
            f"v_{p.pick('lshlrev_b64', 'lshrrev_b64', 'ashrrev_i64')} v[12:13], {p.source()}, v[12:13]",
            f"v_add_co_u32 v12, {p.vcc}, v12, {p.source()}\nv_add_co_ci_u32 v13, {p.vcc}, {high}, v13, {p.vcc}",
            f"v_cvt_f64_i32 v[12:13], {low}\nv_cvt_f64_u32 v[14:15], {high}\nv_mul_f64 v[12:13], v[12:13], v[14:15]",
        )
    )
    p.mix("v12")
    p.mix("v13")


def small_float(p: Program, destination: str, width: int = 32) -> None:
    """A finite value: the bits of a NaN are the host's to choose."""
    p.emit(f"v_bfe_i32 {destination}, {p.vector()}, {p.random.randrange(20)}, {12 if width == 32 else 7}")
    p.emit(f"v_cvt_f32_i32 {destination}, {destination}", f"v_mul_f32 {destination}, 0.17, {destination}")
    if width == 16:
        p.emit(f"v_cvt_pkrtz_f16_f32 {destination}, {destination}, {p.pick('0.5', '-2.0', destination)}")


@statement("floats", weight=2)
def float_operation(p: Program, _: Scope) -> None:
    width = p.random.choice([32, 32, 16])
    for register in ("v12", "v13", "v14"):
        small_float(p, register, width)
    first, clamp = p.pick("v12", "-v12", "|v12|"), p.pick("", "", " clamp")
    choices = [
        f"v_{p.pick('add', 'sub', 'mul', 'min', 'max')}_f{width}_e64 v12, {first}, v13{clamp}",
        f"v_{p.pick('fma', 'min3', 'max3')}_f{width} v12, {first}, v13, v14{clamp}",
        f"v_{p.pick('floor', 'ceil', 'trunc', 'fract', 'frexp_mant')}_f{width} v12, v12",
        f"v_cmp_{p.pick('lt', 'nge', 'eq')}_f{width} {p.vcc}, v12, v13\nv_cndmask_b32 v12, v13, v14, {p.vcc}",
    ]
    if width == 32:
        choices += ["v_mad_f32 v12, v12, v13, v14", "v_cvt_i32_f32 v12, v12", "v_cvt_pknorm_i16_f32 v12, v12, v13"]
    else:
        choices += ["v_pk_fma_f16 v12, v12, v13, v14", "v_fma_mix_f32 v12, v12, v13, v14 op_sel_hi:[1,1,1]"]
    p.emit(p.pick(*choices))
    p.mix("v12")


@statement("floats")
def float_chain(p: Program, _: Scope) -> None:
    """Steps that a driver may be tempted to merge. The first rounds, and none can give a NaN."""
    steps = (
        *(f"v_{name}_f32 v12, v12" for name in ("floor", "trunc", "rndne", "fract")),
        *(f"v_{name}_f32_e64 v12, {p.pick('v12', '-v12')}, v13" for name in ("min", "max", "add", "mul")),
        f"v_med3_f32 v12, |v12|, {p.pick('0', '0x80000000')}, v13",
        "v_fma_f32 v12, v12, v13, v13",
        f"v_cvt_{p.pick('i32', 'u32', 'flr_i32')}_f32 v12, v12\nv_cvt_f32_i32 v12, v12",
        "v_cvt_f64_f32 v[14:15], v12\nv_add_f64 v[14:15], v[14:15], 0.5\nv_cvt_f32_f64 v12, v[14:15]",
    )
    small_float(p, "v13")
    p.emit(f"v_cvt_f32_{p.pick('i32', 'u32')} v12, {p.vector()}", *p.random.choices(steps, k=p.random.randint(1, 3)))
    p.mix("v12")


@statement("estimates")
def estimate(p: Program, _: Scope) -> None:
    """Its result goes straight out in v20, since an estimate's low bits must steer nothing."""
    small_float(p, "v12")
    p.emit("v_mad_f32 v12, |v12|, 0.01, 0.5", f"v_{p.pick('rcp', 'rsq', 'sqrt', 'log', 'exp', 'sin')}_f32 v20, v12")


def same_in_any_wave(p: Program, scope: Scope) -> bool:
    """Which pixels share a wave is the host's to choose, and with it whether a masked region is skipped."""
    return not (p.is_pixel and scope.masked)


@statement("scalars", same_in_any_wave)
def scalar_operation(p: Program, _: Scope) -> None:
    p.emit(f"s_{p.pick(*SCALAR_BINARY)} s24, {p.scalar()}, {p.pick(p.scalar(), hex(p.random.getrandbits(32)))}")
    if p.chance(0.3):
        p.emit(f"s_cmp_{p.pick('lt_u32', 'ge_i32')} s24, {p.scalar()}", f"s_cselect_b32 s24, s24, {p.scalar()}")
    target = p.scalar()
    p.emit(f"s_add_u32 {target}, {target}, s24")


@statement("flags")
def update_flag(p: Program, _: Scope) -> None:
    """A boolean that outlives the region that sets it, as compilers keep one."""
    p.test_lanes(p.vcc)
    p.emit(f"s_andn2_{p.bits} {p.flag}, {p.flag}, {p.exec}", f"s_or_{p.bits} {p.flag}, {p.flag}, {p.vcc}")


@statement("flags")
def select_by_flag(p: Program, _: Scope) -> None:
    p.emit(f"v_cndmask_b32 v12, {p.vector()}, {p.vector()}, {p.flag}")
    p.mix("v12")


@statement("votes", in_compute)
def mask_as_number(p: Program, _: Scope) -> None:
    p.test_lanes(p.mask(24))
    p.emit(
        p.pick(
            f"s_{p.pick('bcnt1_i32', 'ff1_i32', 'flbit_i32')}_{p.bits} s26, {p.mask(24)}\nv_mov_b32 v12, s26",
            f"v_mbcnt_lo_u32_b32 v12, s24, 0\nv_mbcnt_hi_u32_b32 v12, s{23 + p.wave_size // 32}, v12",
            f"s_wqm_{p.bits} {p.mask(24)}, {p.mask(24)}\nv_cndmask_b32 v12, 1, 2, {p.mask(24)}",
            f"s_and_{p.bits} {p.mask(24)}, {p.mask(24)}, {p.flag}\ns_cselect_b32 s26, 3, 5\nv_mov_b32 v12, s26",
        )
    )
    p.mix("v12")


@statement("lane_reads", in_compute)
def read_lane(p: Program, _: Scope) -> None:
    target = p.scalar()
    p.emit(
        f"s_and_b32 s24, {p.scalar()}, {p.wave_size - 1}",
        f"s_min_u32 s24, s24, {LAST_LANE}",
        p.pick(f"v_readlane_b32 s25, {p.vector()}, s24", f"v_readfirstlane_b32 s25, {p.vector()}"),
        p.pick(f"s_xor_b32 {target}, {target}, s25", f"v_writelane_b32 {p.vector()}, s25, s24"),
    )


@statement("lane_moves", in_compute)
def move_between_lanes(p: Program, _: Scope) -> None:
    value = p.vector()
    operation = p.pick("mov_b32_dpp v12, {0}", "add_nc_u32_dpp v12, {0}, v12", "max_u32_dpp v12, {0}, v12")
    if "reversed_dpp" in p.kinds and p.chance(0.5):
        operation = p.pick("lshlrev_b32_dpp v12, {0}, v12", "subrev_nc_u32_dpp v12, {0}, v12")
    masks = f"row_mask:{p.pick('0xf', '0x5')} bank_mask:{p.pick('0xf', '0xe')}{p.pick('', ' bound_ctrl:1')}"
    p.emit(f"v_mov_b32 v12, {p.vector()}", f"v_mad_u32_u24 v13, {LANE}, 20, {4 * p.random.randrange(16)}")
    p.emit(
        p.pick(
            f"v_{operation.format(value)} {p.pick(*DPP_CONTROLS)} {masks}",
            f"v_{operation.format(value)} dpp8:{[p.random.randrange(8) for _ in range(8)]}",
            f"v_{p.pick('permlane16', 'permlanex16')}_b32 v12, {value}, {p.scalar()}, {p.scalar()}",
            f"ds_swizzle_b32 v12, {value} offset:{p.random.randrange(0x8100)}",
            f"ds_{p.pick('bpermute', 'permute')}_b32 v12, v13, {value}",
        )
    )
    p.mix("v12")


@statement("reductions", in_compute)
def reduce_wave(p: Program, _: Scope) -> None:
    """Every lane is switched on to pass the sums along, those without a thread too."""
    operation, target = p.pick("add_nc_u32", "max_u32", "xor_b32"), p.scalar()
    p.emit(f"s_or_saveexec_{p.bits} {p.mask(24)}, -1", f"v_cndmask_b32 v12, 0, {p.vector()}, {p.mask(24)}")
    p.emit(*(f"v_{operation}_dpp v12, v12, v12 row_xmask:{1 << n} row_mask:0xf bank_mask:0xf" for n in range(4)))
    p.emit(
        "v_permlanex16_b32 v13, v12, 0, 0",
        f"v_{operation} v12, v12, v13",
        f"v_readlane_b32 s26, v12, {p.wave_size - 1}",
    )
    p.emit(f"s_mov_{p.bits} {p.exec}, {p.mask(24)}", f"s_xor_b32 {target}, {target}, s26")


@statement("relative_moves", unmasked)
def index_registers(p: Program, _: Scope) -> None:
    p.emit(
        f"s_and_b32 m0, {p.scalar()}, 7",
        f"v_mov_b32 v12, {p.vector()}",
        p.pick("v_movrels_b32 v12, v1", "v_movreld_b32 v1, v12"),
    )
    p.mix("v12")
