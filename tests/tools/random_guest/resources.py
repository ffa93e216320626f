"""The memory that every generated program finds, and the descriptors that lead to it."""

import base64
import random
import struct
from typing import Any

CODE, CALLEE, OUTPUT, WORK, TABLES, INPUT, IMAGES = (0x2_0000_0000 + n * 0x100_0000 for n in range(7))
INPUT_BYTES = 1024
# Each wave has this much of WORK, and as much LDS after the group's tile.
WAVE_BYTES = 1024
TILE_BYTES = 1024
# Offsets in TABLES.
ROUNDS, CALLEES, BUFFERS, TEXTURES, SAMPLERS, FORMATTED, STORAGE = 0, 8, 16, 96, 224, 256, 320
RECORDS = 4
TEXTURE_SIZE = 8
RAW = 0x31016FAC
# v_mad_u32_u24 v1, v1, 5, v2 and s_setpc_b64 s[26:27].
CALLEE_CODE = (0xD5430001, 0x04090B01, 0xBE80201A)
# Integer and float formats, whose loads are exact.
BUFFER_FORMATS = (5, 6, 11, 18, 28, 34, 54, 60, 61, 62, 69, 75)
IMAGE_FORMATS = (20, 27, 60)


def pack(*words: int) -> bytes:
    return struct.pack(f"<{len(words)}I", *words)


def pointer(address: int) -> list[int]:
    return [address & 0xFFFFFFFF, address >> 32]


def buffer(address: int, records: int, stride: int = 0, word3: int = RAW) -> list[int]:
    return [address & 0xFFFFFFFF, address >> 32 | stride << 16, records, word3]


def selectors(chance: random.Random) -> int:
    return sum(chance.choice([4 + i, 4 + i, 4, 0, 1]) << 3 * i for i in range(4))


def texture(address: int, format: int, width: int, height: int, swizzle: int = 0xFAC) -> list[int]:
    word1 = address >> 40 | format << 20 | (width - 1) % 4 << 30
    return [address >> 8 & 0xFFFFFFFF, word1, (width - 1) >> 2 | (height - 1) << 14, swizzle | 9 << 28, 0, 0, 0, 0]


def region(address: int, data: bytes) -> dict[str, str]:
    return {"address": str(address), "data": base64.b64encode(data).decode()}


def image(address: int, width: int, height: int, format: str = "") -> dict[str, Any]:
    return {"address": str(address), "type": "2d", "format": format, "width": width, "height": height}


def user_data(output_bytes: int, work_bytes: int) -> list[int]:
    return buffer(OUTPUT, output_bytes) + buffer(WORK, work_bytes) + pointer(TABLES) + pointer(INPUT)


def describe(chance: random.Random, output_bytes: int, work_bytes: int, threads: int) -> dict[str, Any]:
    """A case's `memory` and `images`. The last image has a texel for each thread to write."""
    addresses = [IMAGES + 0x1000 * n for n in range(RECORDS + 1)]
    tables = [chance.randint(1, 3), 0, *pointer(CALLEE)]
    for n in range(RECORDS):
        tables += buffer(INPUT + 256 * n, chance.choice([256, 200]))
    tables += [0] * 4
    for address in addresses[:-1]:
        tables += texture(address, chance.choice(IMAGE_FORMATS), TEXTURE_SIZE, TEXTURE_SIZE, selectors(chance))
    for _ in range(2):
        tables += [chance.choice([0, 1, 2]) * 0o111, 0xFFF000, 0, 0]
    for _ in range(RECORDS):
        word3 = selectors(chance) | chance.choice(BUFFER_FORMATS) << 12 | 1 << 24 | 1 << 28
        tables += buffer(INPUT, INPUT_BYTES // 16 - 8, 16, word3)
    tables += texture(addresses[-1], 20, threads, 1)
    memory = [
        region(CALLEE, pack(*CALLEE_CODE)),
        region(OUTPUT, pack(0xDEADBEEF) * (output_bytes // 4)),
        region(WORK, chance.randbytes(work_bytes)),
        region(TABLES, pack(*tables)),
        region(INPUT, chance.randbytes(INPUT_BYTES)),
        *(region(address, chance.randbytes(4 * TEXTURE_SIZE**2)) for address in addresses[:-1]),
        region(addresses[-1], chance.randbytes(4 * threads)),
    ]
    images = [image(address, TEXTURE_SIZE, TEXTURE_SIZE) for address in addresses[:-1]]
    return {"memory": memory, "images": [*images, image(addresses[-1], threads, 1)]}
