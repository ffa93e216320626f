"""A guest program as it is being written, and the registers that all its statements agree on."""

import random
from collections.abc import Callable
from dataclasses import dataclass, field, replace

# User data, then what the hardware adds in a compute shader.
OUTPUT, WORK, TABLES, INPUT, GROUP_ID, SIZE_WORD = "s[0:3]", "s[4:7]", "s[8:9]", "s[10:11]", "s12", "s13"
# The wave's index in its group, the offset of its own part of WORK, and its last lane that has a thread.
WAVE, WAVE_WORK, LAST_LANE = "s14", "s15", "s70"
# The thread in its group, its lane, the thread in the dispatch, and the address of its wave's own LDS.
LOCAL, LANE, THREAD, WAVE_LDS = "v0", "v9", "v10", "v11"
# The values that statements compute with. A statement may use s24 to s39 and v12 to v19 as it likes.
SCALARS = [f"s{i}" for i in range(16, 22)]
VECTORS = [f"v{i}" for i in range(1, 9)]
DEEPEST = 3


@dataclass(frozen=True)
class Scope:
    depth: int = 0
    # Some lanes that have a thread may be off.
    masked: bool = False
    # Every wave of the group comes by here, equally often.
    converged: bool = True
    # No thread writes the group's tile in LDS meanwhile.
    tile_ready: bool = False

    def inner(self, *, masked: bool = False, converged: bool = False) -> "Scope":
        return replace(self, depth=self.depth + 1, masked=self.masked or masked, converged=self.converged and converged)


@dataclass
class Program:
    random: random.Random
    is_pixel: bool
    wave_size: int
    threads: int
    kinds: set[str]
    has_helpers: bool
    lines: list[str] = field(default_factory=list)
    # Callees, and constants that the code finds by its own address.
    appendix: list[str] = field(default_factory=list)
    labels: int = 0

    @property
    def bits(self) -> str:
        return f"b{self.wave_size}"

    @property
    def exec(self) -> str:
        return "exec" if self.wave_size == 64 else "exec_lo"

    @property
    def vcc(self) -> str:
        return "vcc" if self.wave_size == 64 else "vcc_lo"

    @property
    def live(self) -> str:
        """The lanes that have a thread, or whose pixel is covered and not killed."""
        return self.mask(64)

    @property
    def flag(self) -> str:
        return self.mask(66)

    def mask(self, first: int) -> str:
        return f"s[{first}:{first + 1}]" if self.wave_size == 64 else f"s{first}"

    def emit(self, *lines: str) -> None:
        self.lines += lines

    def label(self) -> str:
        self.labels += 1
        return f"L{self.labels}"

    def pick(self, *choices: str) -> str:
        return self.random.choice(choices)

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def vector(self) -> str:
        return self.random.choice(VECTORS)

    def scalar(self) -> str:
        return self.random.choice(SCALARS)

    def source(self) -> str:
        return self.pick(self.vector(), self.vector(), self.scalar(), str(self.random.randint(-16, 64)))

    def mix(self, value: str) -> None:
        """Folds a register into one of the values, so that nothing computed is lost."""
        target = self.vector()
        self.emit(f"v_mad_u32_u24 v19, {target}, 37, {value}", f"v_xor_b32 {target}, v19, {target}")

    def test_lanes(self, destination: str) -> None:
        """A mask of about half the enabled lanes."""
        if self.chance(0.5):
            comparison = self.pick("lt_u32", "ge_i32", "gt_u16", "le_i16")
            self.emit(f"v_cmp_{comparison} {destination}, {self.vector()}, {self.vector()}")
        else:
            self.emit(f"v_bfe_u32 v19, {self.vector()}, {self.random.randrange(24)}, 1")
            self.emit(f"v_cmp_ne_u32 {destination}, 0, v19")

    def block(self, scope: Scope, length: int = 0) -> None:
        allowed = [entry for entry in STATEMENTS if entry.kind in self.kinds and entry.suits(self, scope)]
        for _ in range(length or self.random.randint(1, 3)):
            self.random.choices(allowed, [entry.weight for entry in allowed])[0].write(self, scope)


Writer = Callable[[Program, Scope], None]
Condition = Callable[[Program, Scope], bool]


@dataclass(frozen=True)
class Statement:
    kind: str
    write: Writer
    weight: float
    conditions: tuple[Condition, ...]

    def suits(self, program: Program, scope: Scope) -> bool:
        return all(condition(program, scope) for condition in self.conditions)


STATEMENTS: list[Statement] = []


def statement(kind: str, *conditions: Condition, weight: float = 1) -> Callable[[Writer], Writer]:
    def register(write: Writer) -> Writer:
        STATEMENTS.append(Statement(kind, write, weight, conditions))
        return write

    return register


def in_compute(program: Program, _: Scope) -> bool:
    return not program.is_pixel


def in_pixel(program: Program, _: Scope) -> bool:
    return program.is_pixel


def unmasked(_: Program, scope: Scope) -> bool:
    return not scope.masked


def may_nest(_: Program, scope: Scope) -> bool:
    return scope.depth < DEEPEST
