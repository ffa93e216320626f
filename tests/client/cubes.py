"""The picture that the miniature emulator should draw, from a rasteriser that knows nothing of shaders."""

import struct
import zlib
from pathlib import Path

from site_test_case import SOURCE

STREAM = SOURCE / "client/examples/scene.stream"
WIDTH, HEIGHT = 320, 240
Pixel = tuple[int, ...]


def floats_after(text: str, marker: str, count: int) -> list[tuple[float, ...]]:
    words = (part.split()[:count] for part in text.split(marker)[1:])
    return [struct.unpack(f">{count}f", bytes.fromhex("".join(each))) for each in words]


def expected_picture() -> list[Pixel]:
    text = "\n".join(line.partition("#")[0] for line in STREAM.read_text().splitlines())
    (numbers,) = floats_after(text, "memory 5000", 18 * 6)
    picture: list[Pixel] = [(0, 0, 0, 0)] * (WIDTH * HEIGHT)
    for place in floats_after(text, "shader 90", 3):
        corners = []
        for x, y, w, *rest in zip(*[iter(numbers)] * 6):
            w += place[2]
            corners.append((((x + place[0]) / w + 1) * WIDTH / 2, ((y + place[1]) / w + 1) * HEIGHT / 2, w, *rest))
        for triangle in zip(*[iter(corners)] * 3):
            fill(picture, triangle)
    return picture


def fill(picture: list[Pixel], corners: tuple[tuple[float, ...], ...]) -> None:
    xs, ys, *_ = zip(*corners)
    for y in range(max(int(min(ys)), 0), min(int(max(ys)) + 1, HEIGHT)):
        for x in range(max(int(min(xs)), 0), min(int(max(xs)) + 1, WIDTH)):
            areas = [
                (xs[n - 2] - x - 0.5) * (ys[n - 1] - y - 0.5) - (xs[n - 1] - x - 0.5) * (ys[n - 2] - y - 0.5)
                for n in range(3)
            ]
            if min(areas) < 0 < max(areas):
                continue
            weights = [area / corner[2] for area, corner in zip(areas, corners)]
            u, v, shade = (sum(w * c[n] for w, c in zip(weights, corners)) / sum(weights) for n in (3, 4, 5))
            s, t = min(int(64 * u), 63), min(int(64 * v), 63)
            texel = (s / 63, t / 63, (s ^ t) >> 3 & 1)
            picture[y * WIDTH + x] = (*(round(255 * shade * channel) for channel in texel), 255)


def read_png(path: Path) -> list[Pixel]:
    """Of 8-bit RGBA."""
    data, packed, at = path.read_bytes(), b"", 8
    while at < len(data):
        size, kind = struct.unpack_from(">I4s", data, at)
        packed += data[at + 8 : at + 8 + size] * (kind == b"IDAT")
        at += size + 12
    filtered, stride = zlib.decompress(packed), 4 * WIDTH
    rows = [bytearray(4 + stride)]
    for start in range(0, len(filtered), stride + 1):
        above, row = rows[-1], bytearray(4) + filtered[start + 1 : start + 1 + stride]
        for n in range(4, len(row)):
            left, up, corner = row[n - 4], above[n], above[n - 4]
            guess = left + up - corner
            _, _, paeth = min((abs(guess - near), rank, near) for rank, near in enumerate((left, up, corner)))
            row[n] = (row[n] + (0, left, up, (left + up) // 2, paeth)[filtered[start]]) % 256
        rows.append(row)
    return [tuple(row[n : n + 4]) for row in rows[1:] for n in range(4, len(row), 4)]


def wrong_pixels(path: Path) -> int:
    """A few lie on the edge of a triangle or a texel, where GPUs may differ."""
    pairs = zip(read_png(path), expected_picture(), strict=True)
    return sum(max(abs(a - b) for a, b in zip(seen, wanted)) > 1 for seen, wanted in pairs)
