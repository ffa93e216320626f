"""Statements that branch, mask lanes, call, or meet at a barrier."""

from dataclasses import replace

from arithmetic import same_in_any_wave
from program import INPUT, LOCAL, TABLES, WAVE, Program, Scope, in_compute, may_nest, statement, unmasked
from resources import CALLEES, ROUNDS


def saved_mask(p: Program, scope: Scope, which: int = 0) -> str:
    return p.mask(40 + 4 * scope.depth + 2 * which)


def counter(scope: Scope) -> str:
    return f"s{56 + scope.depth}"


def converged(_: Program, scope: Scope) -> bool:
    return scope.converged and not scope.masked


def masked_region(p: Program, scope: Scope) -> None:
    end = p.label()
    # A region that writes scalars must not depend on being skipped, so only compute shaders may run an empty one.
    if p.is_pixel or p.chance(0.8):
        p.emit(f"s_cbranch_execz {end}")
    p.block(scope.inner(masked=True))
    p.emit(f"{end}:")


@statement("masked_branches", may_nest, weight=2)
def masked_branch(p: Program, scope: Scope) -> None:
    saved = saved_mask(p, scope)
    if p.chance(0.7):
        p.test_lanes(p.vcc)
        p.emit(f"s_and_saveexec_{p.bits} {saved}, {p.vcc}")
    else:
        p.emit(f"s_mov_{p.bits} {saved}, {p.exec}", f"v_cmpx_lt_u32 {p.vector()}, {p.vector()}")
    masked_region(p, scope)
    if p.chance(0.4):
        p.emit(f"s_andn2_{p.bits} {p.exec}, {saved}, {p.exec}")
        masked_region(p, scope)
    p.emit(p.pick(f"s_mov_{p.bits} {p.exec}, {saved}", f"s_or_{p.bits} {p.exec}, {p.exec}, {saved}"))


@statement("masked_loops", may_nest, weight=2)
def masked_loop(p: Program, scope: Scope) -> None:
    """Each lane has a trip count of its own. Lanes leave at the top as in ACO's code, or at the bottom as in LLVM's."""
    saved, left, trips = saved_mask(p, scope), saved_mask(p, scope, 1), f"v{21 + scope.depth}"
    head, end = p.label(), p.label()
    p.emit(f"v_bfe_u32 {trips}, {p.vector()}, {p.random.randrange(24)}, 2", f"s_mov_{p.bits} {saved}, {p.exec}")
    if p.chance(0.5):
        p.emit(f"{head}:", f"v_cmp_eq_u32 {p.vcc}, 0, {trips}", f"s_andn2_{p.bits} {p.exec}, {p.exec}, {p.vcc}")
        p.emit(f"s_cbranch_{p.pick('scc0', 'execz')} {end}", f"v_add_nc_u32 {trips}, -1, {trips}")
        p.block(scope.inner(masked=True))
        p.emit(f"s_branch {head}")
    else:
        p.emit(f"s_mov_{p.bits} {left}, 0", f"{head}:")
        p.block(scope.inner(masked=True))
        p.emit(f"v_add_nc_u32 {trips}, -1, {trips}", f"v_cmp_gt_i32 {p.vcc}, 0, {trips}")
        p.emit(f"s_or_{p.bits} {left}, {p.vcc}, {left}", f"s_andn2_{p.bits} {p.exec}, {p.exec}, {left}")
        p.emit(f"s_cbranch_execnz {head}")
    p.emit(f"{end}:", f"s_mov_{p.bits} {p.exec}, {saved}")


@statement("scalar_branches", may_nest)
def scalar_branch(p: Program, scope: Scope) -> None:
    other, end = p.label(), p.label()
    if p.is_pixel or p.chance(0.7):
        p.emit(f"s_bitcmp1_b32 {p.scalar()}, {p.random.randrange(32)}", f"s_cbranch_scc0 {other}")
    else:
        p.emit(f"v_cmp_gt_u32 {p.vcc}, 0x4000000, {p.vector()}", f"s_cbranch_{p.pick('vccz', 'vccnz')} {other}")
    p.block(scope.inner())
    p.emit(f"s_branch {end}", f"{other}:")
    if p.chance(0.5):
        p.block(scope.inner())
    p.emit(f"{end}:")


@statement("scalar_loops", may_nest, weight=2)
def scalar_loop(p: Program, scope: Scope) -> None:
    head, end = p.label(), p.label()
    p.emit(f"s_load_dword {counter(scope)}, {TABLES}, {ROUNDS}", f"{head}:")
    step = f"s_sub_u32 {counter(scope)}, {counter(scope)}, 1"
    tests_first = p.chance(0.5)
    if tests_first:
        p.emit(step, f"s_cbranch_scc1 {end}")
    p.block(scope.inner(converged=True))
    p.emit(*([f"s_branch {head}"] if tests_first else [step, f"s_cbranch_scc0 {head}"]), f"{end}:")


@statement("tangles", in_compute, may_nest)
def tangle(p: Program, scope: Scope) -> None:
    """Any block may branch to any other, so loops have several entries. A count of the jumps ends it."""
    labels = [p.label() for _ in range(p.random.randint(3, 5))]
    p.emit(f"s_mov_b32 {counter(scope)}, 6")
    for label in labels[:-1]:
        p.emit(f"{label}:")
        p.block(scope.inner(), 1)
        p.emit(f"s_sub_u32 {counter(scope)}, {counter(scope)}, 1", f"s_cbranch_scc1 {labels[-1]}")
        p.emit(f"s_bitcmp1_b32 {p.scalar()}, {counter(scope)}", f"s_cbranch_scc1 {p.pick(*labels)}")
    p.emit(f"{labels[-1]}:")


def take_address(p: Program, first: int, label: str) -> None:
    here = p.label()
    p.emit(f"s_getpc_b64 s[{first}:{first + 1}]", f"{here}:", f"s_add_u32 s{first}, s{first}, {label}-{here}")
    p.emit(f"s_addc_u32 s{first + 1}, s{first + 1}, 0")


@statement("jump_tables", may_nest)
def jump_table(p: Program, scope: Scope) -> None:
    """Both of the forms that Sony's compiler uses: 64-bit offsets that are added, and 32-bit ones that are subtracted."""
    table, base, end, arms = p.label(), p.label(), p.label(), [p.label() for _ in range(3)]
    p.emit(f"s_bfe_u32 s26, {p.scalar()}, {2 << 16 | p.random.randrange(24)}", f"s_min_u32 s26, s26, {len(arms) - 1}")
    take_address(p, 24, table)
    if p.chance(0.5):
        p.emit("s_lshl_b32 s26, s26, 3", "s_load_dwordx2 s[26:27], s[24:25], s26", "s_getpc_b64 s[24:25]", f"{base}:")
        p.emit("s_add_u32 s24, s24, s26", "s_addc_u32 s25, s25, s27")
        p.appendix += [f"{table}:", *(f".quad {arm}-{base}" for arm in arms)]
    else:
        p.emit("s_lshl_b32 s26, s26, 2", "s_load_dword s26, s[24:25], s26")
        p.emit("s_sub_u32 s24, s24, s26", "s_subb_u32 s25, s25, 0")
        p.appendix += [f"{table}:", *(f".long {table}-{arm}" for arm in arms)]
    p.emit("s_setpc_b64 s[24:25]")
    for arm in arms:
        p.emit(f"{arm}:")
        p.block(scope.inner(), 1)
        p.emit(f"s_branch {end}")
    p.emit(f"{end}:")


@statement("calls", may_nest)
def call(p: Program, scope: Scope) -> None:
    callee, end, link = p.label(), p.label(), f"s[{72 + 2 * scope.depth}:{73 + 2 * scope.depth}]"
    for _ in range(p.random.randint(1, 2)):
        if p.chance(0.5):
            p.emit(f"s_call_b64 {link}, {callee}")
        else:
            take_address(p, 24, callee)
            p.emit(f"s_swappc_b64 {link}, s[24:25]")
    p.emit(f"s_branch {end}", f"{callee}:")
    p.block(scope.inner(converged=True))
    p.emit(f"s_setpc_b64 {link}", f"{end}:")


@statement("calls")
def call_outside(p: Program, _: Scope) -> None:
    p.emit(f"s_load_dwordx2 s[24:25], {TABLES}, {CALLEES}", "s_swappc_b64 s[26:27], s[24:25]")


@statement("constants")
def read_constants(p: Program, _: Scope) -> None:
    """Data after the code, through a V# that is built on the spot."""
    table = p.label()
    p.appendix += [f"{table}:", *(f".long {p.random.getrandbits(32)}" for _ in range(8))]
    take_address(p, 24, table)
    p.emit("s_mov_b32 s26, 32", "s_mov_b32 s27, 0x31016fac", f"v_and_b32 v12, 60, {p.vector()}")
    p.emit("buffer_load_dword v12, v12, s[24:27], 0 offen")
    p.mix("v12")


@statement("spills", same_in_any_wave)
def spill_pointer(p: Program, _: Scope) -> None:
    """Scalars wait in the lanes of a VGPR."""
    first = int(INPUT[2:].split(":")[0])
    p.emit(f"v_writelane_b32 v25, s{first}, 3", f"v_writelane_b32 v25, s{first + 1}, 4")
    p.emit("v_readlane_b32 s24, v25, 3", "v_readlane_b32 s25, v25, 4")
    p.emit(f"s_load_dword s26, s[24:25], {4 * p.random.randrange(64)}")
    p.mix("s26")


def share(p: Program, scope: Scope) -> None:
    p.emit(f"v_lshlrev_b32 v12, 2, {LOCAL}", f"ds_write_b32 v12, {p.vector()}", "s_waitcnt lgkmcnt(0)", "s_barrier")
    p.block(replace(scope, converged=False, tile_ready=True))
    p.emit("s_waitcnt lgkmcnt(0)", "s_barrier")


@statement("barriers", in_compute, converged, weight=4)
def share_tile(p: Program, scope: Scope) -> None:
    share(p, scope)


@statement("barriers", lambda _, scope: scope.tile_ready, weight=4)
def read_tile(p: Program, _: Scope) -> None:
    p.emit(f"v_and_b32 v12, 0xffff, {p.vector()}", f"v_mul_u32_u24 v12, {p.threads}, v12")
    p.emit("v_lshrrev_b32 v12, 16, v12", "v_lshlrev_b32 v12, 2, v12", "ds_read_b32 v12, v12")
    p.mix("v12")


@statement("split_barriers", in_compute, converged, may_nest, weight=3)
def share_tile_in_two_places(p: Program, scope: Scope) -> None:
    """The hardware's barrier only counts arrivals, wherever they are."""
    other, end = p.label(), p.label()
    p.emit(f"s_bitcmp1_b32 {WAVE}, 0", f"s_cbranch_scc1 {other}")
    share(p, scope.inner())
    p.emit(f"s_branch {end}", f"{other}:")
    share(p, scope.inner())
    p.emit(f"{end}:")


@statement("split_barriers", in_compute, converged, unmasked)
def end_early(p: Program, _: Scope) -> None:
    p.emit(f"s_cmp_eq_u32 {WAVE}, 1", "s_cbranch_scc1 finish")
