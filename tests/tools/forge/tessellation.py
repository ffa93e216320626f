"""The state and the rings that RADV gives a hull and a domain program."""

import struct
from typing import Any

from radv import Binary
from scene import Scene

# Nothing is mapped there: a host has its own memory for what passes through the rings.
FACTOR_RING, OFF_CHIP_RING, RING_BYTES = 0x5_0000_0000, 0x5_1000_0000, 1 << 20
FIRST_RING_SLOT = 5
RAW_BUFFER = 0xFAC | 22 << 12 | 1 << 24 | 3 << 28


def ring_table() -> bytes:
    """What s0:s1 point to."""
    rings = (struct.pack("<QII", address, RING_BYTES, RAW_BUFFER) for address in (FACTOR_RING, OFF_CHIP_RING))
    return bytes(16 * FIRST_RING_SLOT) + b"".join(rings)


def drawn_primitive(domain: Binary) -> str:
    return "POINTS" if domain.point_mode else "LINES" if domain.domain == "ISOLINES" else "TRIANGLES"


def tessellator(domain: Binary) -> dict[str, Any]:
    topology = drawn_primitive(domain)
    if topology == "TRIANGLES":
        topology = "COUNTER_CLOCKWISE" if domain.counter_clockwise else "CLOCKWISE"
    return {
        "domain": f"DOMAIN_{domain.domain}",
        "partitioning": f"PARTITIONING_{domain.partitioning}",
        "topology": f"TOPOLOGY_{topology}",
    }


def hull_state(scene: Scene, hull: Binary, domain: Binary) -> dict[str, Any]:
    return {
        "tessellator": tessellator(domain),
        "input_control_points": scene.drawn.patch_control_points,
        "output_control_points": hull.output_control_points,
        "patches_per_group": hull.patches_per_group,
        "lds_bytes": hull.lds_bytes,
    }
