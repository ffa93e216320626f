#!/usr/bin/env python3
"""Writes encodings.tsv: a seeded sample of instruction encodings with LLVM 19's text for each.

Starting from the examples in opcodes.tsv and their VOP3, SDWA and DPP forms, each round changes a few fields
at random. An encoding survives if LLVM disassembles it and assembles that text back to the same words.
"""

import csv
import random
import re
import struct
import subprocess
from collections import defaultdict
from pathlib import Path

Words = tuple[int, ...]
Field = tuple[int, int]  # the lowest bit, the width

HERE = Path(__file__).parent
ROUNDS = 10
TRIES = 3
KEPT_PER_FORM = 2


def flags(*bits: int) -> list[Field]:
    return [(bit, 1) for bit in bits]


BUFFER = [(0, 12), (32, 8), (40, 8), (48, 5), (56, 8), *flags(12, 13, 14, 15, 54, 55)]
FLAT = [(0, 12), (32, 8), (40, 8), (48, 7), (56, 8), *flags(12, 13, 16, 17)]
VOP3 = [(0, 8), (8, 3), (8, 7), (11, 4), (32, 9), (41, 9), (50, 9), (59, 2), *flags(11, 12, 14, 15, 61, 62, 63)]
FIELDS: dict[str, list[Field]] = {
    "SOP1": [(0, 8), (16, 7)],
    "SOP2": [(0, 8), (8, 8), (16, 7)],
    "SOPK": [(0, 16), (0, 6), (16, 7)],
    "SOPC": [(0, 8), (8, 8)],
    "SOPP": [(0, 16), (0, 4), (4, 3), (8, 2)],
    "SMEM": [(0, 6), (6, 7), (32, 21), (57, 7), *flags(14, 16)],
    "VOP1": [(0, 9), (17, 8)],
    "VOP2": [(0, 9), (9, 8), (17, 8)],
    "VOPC": [(0, 9), (9, 8)],
    "VOP3": VOP3,
    "VOP3P": VOP3,
    "VINTRP": [(0, 8), (8, 8), (18, 8)],
    "DS": [(0, 16), (0, 8), (32, 8), (40, 8), (48, 8), (56, 8), *flags(17)],
    "MUBUF": BUFFER + flags(16),
    "MTBUF": BUFFER + [(19, 7)],
    "MIMG": [(1, 2), (3, 3), (8, 4), (32, 8), (40, 8), (48, 5), (53, 5), *flags(7, 12, 13, 15, 16, 17, 25, 62, 63)],
    "FLAT": FLAT,
    "GLOBAL": FLAT,
    "SCRATCH": FLAT,
    "EXP": [(0, 4), (4, 6), (32, 8), (40, 8), (48, 8), (56, 8), *flags(10, 11, 12)],
}
SDWA = [(32, 8), (40, 3), (43, 2), (40, 8), (46, 2), (48, 3), (56, 3), *flags(45, 51, 52, 53, 55, 59, 60, 61, 63)]
DPP16 = [(32, 8), (40, 9), (56, 8), *flags(50, 51, 52, 53, 54, 55)]
DPP8 = [(32, 8), (40, 24)]
PROMOTIONS = {"VOPC": 0, "VOP2": 0x100, "VOP1": 0x180, "VINTRP": 0x200}
# Operand codes that a uniform choice would seldom reach.
SPECIAL_CODES = [104, 106, 107, 108, 124, 125, 126, 127, 128, 192, 193, 208, *range(235, 249), 251, 252, 253, 254]
LITERALS = [0x3C00, 0x4248, 0xFFFF, 0x3F800000, 0x80000000, 0xFFFFFFEF, 65]
# LLVM accepts these and the decoder does not: a read-only source as a destination or as an indexed register,
# and a status dword after v255.
MEANINGLESS = re.compile(r"v_(cmp|read)\w+ src_|s_movrels.*, (src_|[-\d])|image\w+ +v(255|\[\d+:255\]).* lwe")


def llvm(target: list[str], lines: list[str]) -> dict[Words, str]:
    command = ["llvm-mc-19", "-arch=amdgcn", "-show-encoding", *target]
    run = subprocess.run(command, input="\n".join(lines), capture_output=True, text=True, check=False)
    if run.returncode < 0:
        raise RuntimeError(f"llvm-mc crashed: {run.stderr[-500:]}")
    found = {}
    for text, encoding in re.findall(r"^\s*(\S.*?)\s*; encoding: \[([0-9a-fx,]*)\]", run.stdout, re.MULTILINE):
        data = bytes(int(byte, 16) for byte in encoding.split(","))
        found[struct.unpack(f"<{len(data) // 4}I", data)] = text
    return found


def crashes_llvm(words: Words) -> bool:
    """LLVM's printer does not survive a reserved SDWA select."""
    return any(
        first & 0x800001FF == 249
        and (7 in (second >> 8 & 7, second >> 16 & 7, second >> 24 & 7) or second >> 11 & 3 == 3)
        for first, second in zip(words, words[1:])
    )


def disassemble(target: list[str], candidates: list[Words]) -> dict[Words, str]:
    safe = [words for words in candidates if not crashes_llvm(words)]
    lines = ["[" + " ".join(map(hex, struct.pack(f"<{len(words)}I", *words))) + "]" for words in safe]
    return llvm([*target, "-disassemble"], lines)


def round_trips(target: list[str], candidates: list[Words]) -> dict[Words, str]:
    texts = disassemble(target, candidates)
    assembled = llvm(target, [text for text in texts.values() if "/*" not in text])
    return {words: text for words, text in texts.items() if assembled.get(words) == text}


def forms(row: dict[str, str]) -> list[tuple[Words, list[Field]]]:
    """Each form of the row's example, with the fields that may change in it."""
    family = row["family"]
    words = tuple(int(word, 16) for word in row["words"].split())
    result = [(words, FIELDS[family])]
    if family in PROMOTIONS:
        first = 0xD4000000 | (PROMOTIONS[family] + int(row["opcode"])) << 16
        result += [((first | dst, second), VOP3) for dst in (0, 126) for second in (0, 0x100, 0x20100)]
    if family in ("VOP1", "VOP2", "VOPC"):
        first, rest = words[0] & ~0x1FF, FIELDS[family][1:]
        result += [((first | 249, second), rest + SDWA) for second in (0x00060600, 0x06060000)]
        result += [((first | 250, 0xFF00E400), rest + DPP16)]
        result += [((first | code, 0), rest + DPP8) for code in (233, 234)]
    return result


def mutate(rng: random.Random, words: Words, fields: list[Field]) -> Words:
    bits = sum(word << 32 * i for i, word in enumerate(words[:2]))
    for low, width in rng.sample(fields, rng.randint(1, min(3, len(fields)))):
        value = rng.getrandbits(width)
        if width in (7, 8, 9) and rng.random() < 0.5:
            value = rng.choice([rng.choice(SPECIAL_CODES), rng.choice(SPECIAL_CODES), 255, value & ~3]) % (1 << width)
        bits = bits & ~((1 << width) - 1 << low) | value << low
    head = (bits & 0xFFFFFFFF, bits >> 32)[: 2 if words[0] >> 30 == 3 and len(words) > 1 or bits >> 32 else 1]
    # Enough for a literal or a list of addresses. LLVM takes what it needs.
    return (*head, rng.choice([rng.getrandbits(32), rng.choice(LITERALS)]), *(rng.getrandbits(32) for _ in range(2)))


def survivors(target: list[str], candidates: list[Words]) -> list[tuple[Words, str] | None]:
    """For each candidate, the instruction that it starts with, if that survives."""
    found = round_trips(target, candidates)
    prefixes = ([words[:size] for size in range(1, len(words) + 1)] for words in candidates)
    return [next(((p, found[p]) for p in options if p in found), None) for options in prefixes]


def sample(rng: random.Random, rows: list[dict[str, str]], chip: str, wave: int) -> dict[Words, str]:
    target = [f"-mcpu={chip}", f"-mattr=+wavefrontsize{wave}"]
    seeds = [form for row in rows if row["chips"] in ("both", chip) for form in forms(row)]
    alive = survivors(target, [words for words, _ in seeds])
    # One walk for each mnemonic and form. Small families get more, as their fields have many spellings.
    walks: dict[str, list[tuple[Words, list[Field]]]] = {}
    for (words, fields), found in zip(seeds, alive):
        if found:
            name = found[1].split()[0] + ("8" if "dpp8" in found[1] else "") + ("fi" if "fi:" in found[1] else "")
            rich = re.match(r"exp|ds_swizzle|s_(sendmsg|[gs]etreg|waitcnt|version)", name)
            walks[name] = [(words, fields)] * (10 if rich else 1)
    states = [state for group in walks.values() for state in group]
    history: dict[int, list[tuple[Words, str]]] = defaultdict(list)
    for _ in range(ROUNDS):
        tried = survivors(target, [mutate(rng, *state) for state in states for _ in range(TRIES)])
        for index, (_, fields) in enumerate(states):
            found = next(filter(None, tried[index * TRIES : (index + 1) * TRIES]), None)
            if found:
                states[index] = (found[0], fields)
                history[index].append(found)
    return dict(step for steps in history.values() for step in rng.sample(steps, min(KEPT_PER_FORM, len(steps))))


def main() -> None:
    rng = random.Random(1)
    with (HERE.parent / "corpus/opcodes.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    lines = ["chip\twave\twords\ttext"]
    for chip in ("gfx1013", "gfx1030"):
        for wave in (32, 64):
            for words, text in sample(rng, rows, chip, wave).items():
                if not MEANINGLESS.match(text):
                    spelled = " ".join(f"{word:08x}" for word in words)
                    lines.append(f"{chip}\t{wave}\t{spelled}\t{' '.join(text.split())}")
    (HERE / "encodings.tsv").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
