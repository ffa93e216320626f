"""Statements of pixel shaders, which run in whole-quad mode. No result depends on which quads share a wave."""

from arithmetic import small_float
from program import OUTPUT, Program, Scope, in_pixel, may_nest, statement, unmasked


@statement("kills", in_pixel, unmasked, weight=2)
def kill(p: Program, _: Scope) -> None:
    p.emit(f"v_cmp_gt_u32 {p.vcc}, {p.pick('0x30000000', '0xa0000000')}, {p.vector()}")
    p.emit(f"s_andn2_{p.bits} {p.live}, {p.live}, {p.vcc}")
    if p.chance(0.6):
        p.emit("s_cbranch_scc0 all_killed")
    if p.chance(0.5):
        p.emit(f"s_wqm_{p.bits} {p.mask(24)}, {p.live}", f"s_and_{p.bits} {p.exec}, {p.exec}, {p.mask(24)}")


@statement("derivatives", in_pixel, unmasked, weight=3)
def derivative(p: Program, _: Scope) -> None:
    near, far = p.random.choice([("0,0,2,2", "1,1,3,3"), ("0,1,0,1", "2,3,2,3"), ("0,0,0,0", "1,1,1,1")])
    small_float(p, "v12")
    p.emit("v_floor_f32 v12, v12")
    if p.chance(0.5):
        p.emit(f"v_mov_b32_dpp v13, v12 quad_perm:[{near}] row_mask:0xf bank_mask:0xf")
        p.emit(f"v_sub_f32_dpp v12, v12, v13 quad_perm:[{far}] row_mask:0xf bank_mask:0xf")
    else:
        p.emit(f"ds_swizzle_b32 v13, v12 offset:swizzle(QUAD_PERM,{near})")
        p.emit(f"ds_swizzle_b32 v12, v12 offset:swizzle(QUAD_PERM,{far})", "v_sub_f32 v12, v12, v13")
    p.emit("v_cvt_i32_f32 v12, v12")
    p.mix("v12")


@statement("quad_moves", in_pixel, unmasked)
def read_across_quad(p: Program, _: Scope) -> None:
    lanes = [p.random.randrange(4) for _ in range(4)]
    p.emit(f"v_mov_b32_dpp v12, {p.vector()} quad_perm:{lanes} row_mask:0xf bank_mask:0xf")
    p.mix("v12")


@statement("uniform_votes", in_pixel, may_nest, weight=3)
def vote_on_a_scalar(p: Program, scope: Scope) -> None:
    """LLVM's test of a uniform condition, and its read of a uniform VGPR. An empty EXEC skips both."""
    skip = p.label()
    p.emit(f"s_cbranch_execz {skip}", f"v_mov_b32 v12, {p.scalar()}", "v_bfe_u32 v12, v12, 3, 2")
    p.emit("v_readfirstlane_b32 s24, v12")
    p.mix("s24")
    p.emit(f"v_cmp_ne_u32 {p.mask(24)}, 0, v12", f"s_{p.pick('and', 'andn2')}_{p.bits} {p.vcc}, {p.exec}, {p.mask(24)}")
    p.emit(f"s_cbranch_vccz {skip}")
    p.block(scope.inner(masked=True))
    p.emit(f"{skip}:")


@statement("pixel_counts", in_pixel)
def count_pixels(p: Program, _: Scope) -> None:
    """The first live lane adds its wave's count to a counter."""
    p.test_lanes(p.mask(24))
    p.emit(f"s_and_saveexec_{p.bits} {p.mask(26)}, {p.live}", f"s_and_{p.bits} {p.mask(24)}, {p.mask(24)}, {p.exec}")
    p.emit(f"s_bcnt1_i32_{p.bits} s28, {p.mask(24)}", "v_mov_b32 v13, s28", "v_mbcnt_lo_u32_b32 v12, exec_lo, 0")
    if p.wave_size == 64:
        p.emit("v_mbcnt_hi_u32_b32 v12, exec_hi, v12")
    p.emit("v_cmpx_eq_u32 0, v12", f"buffer_atomic_add v13, off, {OUTPUT}, 0", f"s_mov_{p.bits} {p.exec}, {p.mask(26)}")


@statement("pixel_sums", in_pixel, unmasked, weight=2)
def sum_pixels(p: Program, _: Scope) -> None:
    """Every lane is switched on to pass a sum or a maximum along, and the first live one applies it to a counter."""
    p.emit(f"s_and_saveexec_{p.bits} {p.mask(26)}, {p.live}")
    p.emit(p.pick(f"s_or_saveexec_{p.bits} {p.mask(24)}, -1", f"s_orn2_saveexec_{p.bits} {p.mask(24)}, {p.exec}"))
    combine, filler, atomic = p.random.choice(
        [("add_nc_u32", 0, "add"), ("max_u32", 0, "umax"), ("max_f32", 0xFF800000, "umax"), ("max_u32", 9, "umax")]
    )
    p.emit(f"v_bfe_u32 v12, {p.vector()}, 0, 20", "v_or_b32 v12, 0x3f000000, v12", f"v_mov_b32 v13, {filler}")
    p.emit(f"v_cndmask_b32 v12, v13, v12, {p.mask(24)}")
    p.emit(*(f"v_{combine}_dpp v12, v12, v12 row_xmask:{1 << n} row_mask:0xf bank_mask:0xf" for n in range(4)))
    p.emit("v_permlanex16_b32 v13, v12, 0, 0", f"v_{combine} v12, v12, v13", f"s_mov_{p.bits} {p.exec}, {p.mask(24)}")
    p.emit("v_readlane_b32 s28, v12, 31", "v_mbcnt_lo_u32_b32 v14, exec_lo, 0")
    if p.wave_size == 64:
        p.emit("v_readlane_b32 s29, v12, 63", "v_mbcnt_hi_u32_b32 v14, exec_hi, v14")
        p.emit("s_add_u32 s28, s28, s29" if atomic == "add" else "s_max_i32 s28, s28, s29")
    p.emit("v_mov_b32 v13, s28", "v_cmpx_eq_u32 0, v14")
    p.emit(f"buffer_atomic_{atomic} v13, off, {OUTPUT}, 0 offset:{4 if atomic == 'add' else 8}")
    p.emit(f"s_mov_{p.bits} {p.exec}, {p.mask(26)}")
