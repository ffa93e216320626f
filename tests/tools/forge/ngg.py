"""The state that RADV gives an NGG program: geometry and mesh shaders, and vertex and domain shaders that use LDS."""

import struct
from typing import Any

import tessellation
from radv import Binary
from scene import Scene

COUNTER_CLOCKWISE_IS_FRONT, CULL_SMALL_PRIMITIVES, SUBPIXEL_BITS = 1 << 2, 1 << 3, 8


def culling_settings(scene: Scene) -> int:
    """The lowest two bits are a VkCullModeFlags, and the top byte is the rasteriser's precision."""
    return scene.drawn.cull_mode | COUNTER_CLOCKWISE_IS_FRONT | CULL_SMALL_PRIMITIVES | -SUBPIXEL_BITS << 24


def viewport(scene: Scene) -> tuple[int, ...]:
    """Its scale and then its translation, as float bits."""
    if scene.viewports:
        raise ValueError("culling is only set up for a viewport over the whole target")
    width, height, _ = next(resource.size for resource in scene.resources if resource.kind == "target")
    return struct.unpack("<4I", scene.f32(width / 2, height / 2, width / 2, height / 2))


def drawn_primitive(scene: Scene, binary: Binary) -> str:
    """What the rasteriser receives from the last stage before it."""
    if binary.stage in ("geometry", "mesh"):
        return binary.output_primitive
    if binary.stage == "domain":
        return tessellation.drawn_primitive(binary)
    return {"POINT": "POINTS", "LINE": "LINES"}.get(scene.drawn.topology.split("_")[0], "TRIANGLES")


def needs_group(binary: Binary) -> bool:
    return binary.stage in ("geometry", "mesh") or binary.lds_bytes != 0


def geometry_state(scene: Scene, binary: Binary) -> dict[str, Any]:
    group = binary.ngg_group
    state: dict[str, Any] = {
        "topology": f"TOPOLOGY_{scene.drawn.topology}",
        "output": f"OUTPUT_{drawn_primitive(scene, binary)}",
        "primitive_restart": scene.restart,
        "last_vertex_provokes": scene.drawn.last_vertex_provokes,
        "vertices_per_group": group.vertices,
        "primitives_per_group": group.primitives,
        "amplification": group.amplification,
        "max_output_vertices": group.output_vertices,
        "item_size": group.item_size,
        "lds_bytes": binary.lds_bytes,
        "ignores_primitive_id": not binary.uses_primitive_id,
    }
    if scene.drawn.topology == "PATCH_LIST":
        del state["topology"], state["primitive_restart"]
    if binary.stage == "geometry":
        state |= {"launch": "LAUNCH_GEOMETRY", "invocations": binary.invocations}
    elif binary.stage == "mesh":
        # Each group is launched by one point.
        state |= {
            "launch": "LAUNCH_FAST",
            "topology": "TOPOLOGY_POINT_LIST",
            "amplification": max(binary.group_threads, group.amplification),
            "max_output_primitives": group.amplification,
        }
    elif binary.is_passthrough:
        state["launch"] = "LAUNCH_PASSTHROUGH"
    return {name: value for name, value in state.items() if value}
