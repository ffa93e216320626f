"""What to replace in each corpus shader's source, so that it keeps a GPU busy.

That takes about a million threads, a quarter of a million pixels or a hundred thousand vertices.
"""

Replacements = dict[str, str]

# Sixteen threads of a million share each index and store the same values, which keeps a case's memory small.
THREAD = "(gl_GlobalInvocationID.x & 0xffff)"
THREAD_OF_8X8 = "(gl_WorkGroupID.x % 1024 * 64 + gl_LocalInvocationIndex)"
PIXELS = {"target(": "target(512, 512, "}
REPEATED_TILE = PIXELS | {"vec2(gl_FragCoord.xy)": "vec2(gl_FragCoord.xy) & 15"}
BARRIER_ROUNDS = {"1000),": "1000) * 129,", "384 + me": f"384 + {THREAD}", "dispatch(1)": "dispatch(8192)"}
# After the six vertices come triangles with no area, which are shaded and then dropped.
VERTICES = {
    "draw(6)": "draw(6 + 18 * 8192)\n//! for s in (r for r in resources if r.kind == 'vertices'):"
    " s.data += b''.join(s.data[n * s.stride :][: s.stride] * 3 for n in range(6)) * 8192"
}


def mesh_groups(count: int) -> Replacements:
    return {f"draw({count})": f"draw({count} * 256)", "gl_WorkGroupID.x": f"(gl_WorkGroupID.x % {count})"}


def instances(draw: str, count: int) -> Replacements:
    return {f"draw({draw}": f"draw({draw}, instances={count}"}


def indirect_instances(count: int, *draws: str) -> Replacements:
    """Each draw is named by its first two arguments, of which the second is its instances."""
    return {f"({draw},": f"({draw} * {count}," for draw in draws}


COMPUTE: dict[str, Replacements] = {
    "after_divergent_loop": BARRIER_ROUNDS,
    "ambient_occlusion": {
        "(16, 8), writable": "(1024, 512), data=bytes(1 << 23), writable",
        "ivec2(gl_WorkGroupID.xy)": "ivec2(gl_WorkGroupID.xy & 1)",
        "dispatch(2)": "dispatch(128, 64)",
    },
    "audio_mix_8_16_bit": {
        "randbytes(128)": "randbytes(128) * 512",
        "randbytes(256)": "randbytes(256) * 512",
        "blank(": "blank(512 * ",
        "gl_GlobalInvocationID.x": THREAD,
        "127 - id": "0xffff - id",
        "128 + id": "0x10000 + id",
        "dispatch(2)": "dispatch(16384)",
    },
    "bvh_scratch_stack": {
        "range(128))": "range(128)) * 512",
        "blank(": "blank(512 * ",
        "gl_LocalInvocationIndex": THREAD,
        "dispatch(1)": "dispatch(2048)",
    },
    "bvh_small_stack": {"range(128))": "range(128)) * 4096", "blank(256)": "blank(1 << 20)", "h(2)": "h(8192)"},
    "compute_gather": {"blank(": "blank(1024 * ", "gl_LocalInvocationIndex": THREAD_OF_8X8, "h(1)": "h(16384)"},
    "constant_tables": {
        "uints(128)": "uints(128) * 512",
        "blank(": "blank(512 * ",
        "p.y * 8 + p.x": "p.y * 8 + p.x & 0xffff",
        "dispatch(1, 2)": "dispatch(1, 16384)",
    },
    "descriptor_index_from_buffer": {
        "blank(": "blank(1024 * ",
        "jobs[gl_WorkGroupID.x]": "jobs[gl_WorkGroupID.x % 3]",
        "gl_LocalInvocationIndex": THREAD_OF_8X8,
        "dispatch(3)": "dispatch(16384)",
    },
    "descriptor_index_waterfall": {
        "uints(128)": "uints(128) * 512",
        "blank(": "blank(512 * ",
        "gl_GlobalInvocationID.x": THREAD,
        "dispatch(2)": "dispatch(16384)",
    },
    "double_world_origin": {
        "range(64))": "range(64)) * 1024",
        "blank(": "blank(1024 * ",
        "gl_LocalInvocationIndex": THREAD,
        "dispatch(1)": "dispatch(16384)",
    },
    "false_divergent_barrier": BARRIER_ROUNDS,
    "image_atomic_splat": {
        "uints(128)": "uints(128) * 512",
        "(16, 8), writable=True, data=uints(128, 3)": "(256, 256), writable=True, data=uints(128, 3) * 512",
        "blank(": "blank(512 * ",
        "id % 16, id / 16": "id % 256, id / 256",
        "dispatch(2)": "dispatch(1024)",
    },
    "indirect_arguments": {
        "blank(": "blank(2048 * ",
        "uint id =": "uint group =",
        "Mesh mesh =": "uint id = group % 24;\n  Mesh mesh =",
        "draws[id]": "draws[group]",
        "dispatch(4, 3, 2)": "dispatch(4, 3, 4096)",
    },
    "integer_division": {
        "range(60)))": "range(60)))\n//! resources[0].data *= 1024",
        "blank(": "blank(1024 * ",
        "gl_LocalInvocationIndex": THREAD,
        "dispatch(1)": "dispatch(16384)",
    },
    "many_descriptor_sets": {
        "(8, 8), writable": "(1024, 512), data=floats(64) * 8192, writable",
        "blank(": "blank(128 * ",
        "gl_LocalInvocationID.xy": "gl_GlobalInvocationID.xy",
        "results[id]": f"results[{THREAD_OF_8X8}]",
        "dispatch(1)": "dispatch(128, 64)",
    },
    "mip_downsample": {
        "(16, 16), writable": "(1024, 1024), data=uints(256) * 4096, writable",
        "(size, size)": "(size * 64, size * 64), data=bytes(size * size << 16)",
        "ivec2 p =": "ivec2 group = ivec2(gl_WorkGroupID.xy), p =",
        "source, 2 * p": "source, 16 * group + 2 * p",
        "mips[0], p": "mips[0], 8 * group + p",
        "mips[level], p": "mips[level], (8 >> level) * group + p",
        "imageSize(mips[level])": "imageSize(mips[level]) / 64",
        "dispatch(1)": "dispatch(64, 64)",
    },
    "odd_group_3d": {
        '(10, 3, 6), "3d"': '(160, 48, 96), "3d", data=floats(180) * 4096',
        "blank(": "blank(4096 * ",
        "dispatch(2, 1, 2)": "dispatch(32, 16, 32)",
    },
    "pack_and_unpack": {
        "uints(128)": "uints(128) * 1024",
        "0.01, 100)": "0.01, 100) * 1024",
        "blank(": "blank(1024 * ",
        "gl_LocalInvocationIndex": THREAD,
        "dispatch(1)": "dispatch(16384)",
    },
    "packed_half_sharpen": {
        "range(256)))": "range(256))) * 1024",
        "blank(": "blank(1024 * ",
        "gl_LocalInvocationIndex": THREAD_OF_8X8,
        "source[p.y": "source[gl_WorkGroupID.x % 1024 * 64 + p.y",
        "dispatch(1)": "dispatch(16384)",
    },
    "particle_update": {"range(128))": "range(128)) * 2048", "dispatch(2)": "dispatch(4096)"},
    "prefix_sum_lds": {"1000)": "1000) * 4096", "blank(2)": "blank(8192)", "dispatch(2)": "dispatch(8192)"},
    "prefix_sum_wave": {
        "1 << 20)": "1 << 20) * 4096",
        "blank(512)": "blank(1 << 21)",
        "s[id]": "s[gl_GlobalInvocationID.x]",
        "dispatch(1)": "dispatch(4096)",
    },
    "quad_depth_reduce": {
        "(16, 8),": "(1024, 512), data=floats(128) * 4096,",
        "(8, 4),": "(512, 256), data=bytes(1 << 20),",
        "blank(": "blank(4096 * ",
        "even_bits(id >> 1)": "gl_WorkGroupID.y * 8 + even_bits(id >> 1)",
        "slopes[gl_Global": "slopes[gl_WorkGroupID.y * 8192 + gl_Global",
        "dispatch(2)": "dispatch(128, 64)",
    },
    "saxpy": {"u32(100)": "u32(1 << 21)", "-4, 4)": "-4, 4) * 16384", "dispatch(2)": "dispatch(32768)"},
    "scalar_register_pressure": {"uints(128)": "uints(128) * 2048", "dispatch(2)": "dispatch(4096)"},
    "scalarised_light_loop": {"range(128))": "range(128)) * 4096", "blank(512)": "blank(1 << 21)", "h(2)": "h(8192)"},
    "separable_blur": {
        "(16, 16), sampler": "(1024, 512), data=halves(4096) * 512, sampler",
        "(16, 16), writable": "(1024, 512), data=bytes(1 << 23), writable",
        "dispatch(2, 2)": "dispatch(128, 64)",
    },
    "stream_compaction": {
        "uints(192)": "uints(192) * 512",
        "blank(": "blank(512 * ",
        "draws[id]": "draws[gl_WorkGroupID.x % 512 * 192 + id]",
        "visible[slot]": "visible[gl_WorkGroupID.x % 512 * 192 + slot]",
        "dispatch(1)": "dispatch(4096)",
    },
    "tiled_light_culling": {
        "(16, 16)": "(1024, 1024)",
        "range(256)))": "range(256))) * 4096",
        "blank(4 * 97)": "blank(16384 * 97)",
        "dispatch(2, 2)": "dispatch(128, 128)",
    },
    "transcendentals": {
        "range(64))": "range(64)) * 1024",
        "blank(": "blank(1024 * ",
        "gl_LocalInvocationIndex": THREAD,
        "dispatch(1)": "dispatch(16384)",
    },
    "typed_buffer_stores": {
        "uints(64)": "uints(64) * 4096",
        "blank(": "blank(4096 * ",
        "gl_LocalInvocationIndex": "gl_GlobalInvocationID.x",
        "dispatch(1)": "dispatch(4096)",
    },
    "unrolled_march": {"blank(": "blank(1024 * ", "hits[lane]": f"hits[{THREAD}]", "dispatch(1)": "dispatch(16384)"},
    "visibility_buffer_64_bit": {"uints(256)": "uints(256) * 512", "blank(": "blank(512 * ", "h(2)": "h(1024)"},
    "volumetric_fog": {"(8, 4, 8),": "(256, 256, 8),", "check=": "data=bytes(1 << 23), check=", "(2)\n": "(64, 64)\n"},
    "wave_reductions": {
        "uints(128)": "uints(128) * 512",
        "blank(": "blank(512 * ",
        "s[id]": f"s[{THREAD}]",
        "dispatch(1)": "dispatch(8192)",
    },
    "wave_walsh_transform": {
        "256),": "256) * 16384,",
        "samples[id]": "samples[gl_GlobalInvocationID.x]",
        "dispatch(1)": "dispatch(16384)",
    },
}

PIXEL: dict[str, Replacements] = {
    "alpha_tested_foliage": PIXELS,
    "bindless_materials": PIXELS,
    "cascaded_shadows": PIXELS,
    "cube_reflection": REPEATED_TILE,
    "deferred_pbr_lighting": {"target(8, 8,": "target(512, 512,", "gl_FragCoord.xy)": "gl_FragCoord.xy) / 64"},
    "demote_decal": PIXELS
    | {"blank(": "blank(1024 * ", "[pixel.y] >> pixel.x": "[pixel.y % 16] >> pixel.x % 16", "y * 16": "y * 512"},
    "derivatives": PIXELS | {"8 * (shape": "256 * (shape", "16 * vec3": "512 * vec3"},
    "discard_then_sample": PIXELS | {"range(64)": "range(4096)"},
    "float_counter_loop": PIXELS,
    "gbuffer_compressed": PIXELS,
    "gbuffer_integer_ids": REPEATED_TILE,
    "interpolation_functions": PIXELS,
    "kills_in_loops": PIXELS | {"range(256)": "range(1 << 18)", "blank(": "blank(1024 * ", "y) * 16": "y) * 512"},
    "loop_flags": PIXELS,
    # Many slivers, each one pixel wide, since a wider one would have few helpers.
    "nested_loop_counter": {
        "target(16, 8,": "target(512, 512,",
        "draw(3)": "draw(3, 1024)",
        "vec4(gl_VertexIndex": "vec4(gl_InstanceIndex % 256 / 128.0 - 1 + (gl_VertexIndex",
        "0.13,": "0.13) / 32,",
        "noise[state]": "noise[state & 127]",
    },
    "pixel_stores_and_atomics": {
        "target(": "target(256, 256, ",
        "(16, 16)": "(256, 256)",
        "bytes(1024)": "bytes(1 << 18)",
        "[pixel.y], 1u << pixel.x": "[pixel.y % 16], 1u << pixel.x % 16",
        "pixel.x * pixel.y": "pixel.x * pixel.y & 255",
    },
    "pixel_wave_operations": PIXELS | {"range(256)": "range(9 << 10)"},
    "raymarched_sdf": {"target(8, 8,": "target(512, 512,"},
    "sample_offsets_and_wraps": PIXELS,
    "short_circuit": PIXELS,
    "texel_fetch_and_sizes": PIXELS,
    "texture_array_layers": REPEATED_TILE,
    "textured_triangle": PIXELS,
    "tone_mapping": PIXELS | {".x) / 6": ".x) / 192", "u32(12)": "u32(384)"},
    "uber_material": {"target(8, 8,": "target(512, 512,"},
    "uniform_vote": PIXELS,
}

VERTEX: dict[str, Replacements] = {
    # The further sprites and cells lie outside the target.
    "instanced_sprites": {"range(25)": "range(16384)", "draw(6, 25)": "draw(6, 16384)"},
    "ocean_surface": {"draw(96)": "draw(96 * 1024)"},
    "skinned_mesh": VERTICES,
    "vertex_formats": VERTICES,
}

GEOMETRY: dict[str, Replacements] = {
    "cube_faces": instances("13", 512),
    "culled_fans": instances("len(fans)", 512),
    "culled_foliage": {
        "in places),": "in places) * 64,",
        "draw(34, 7": "draw(34, 7 * 64",
        "gl_InstanceIndex": "(gl_InstanceIndex % 7)",
    },
    "culled_grid": instances("3 * len(triangles)", 128),
    "culled_sprites": instances("6 * 58", 128),
    "hair": mesh_groups(4),
    "layered_meshlets": mesh_groups(2),
    "meshlets": mesh_groups(3),
    "particles": instances("50", 256),
    "primitive_ids": instances("len(strips)", 256),
    "ribbons": {
        "0, 0, 8),": "0, 0, 8) * 256,",
        "draw(17, 2": "draw(17, 1022",
        "gl_InstanceIndex": "gl_InstanceIndex % 4",
    },
    "silhouettes": instances("6 * 70", 128),
    "split_screen": mesh_groups(2),
    "tile_compaction": mesh_groups(4),
}

TESSELLATION: dict[str, Replacements] = {
    "bicubic_bounds": {
        "f32(-1, 0)": "f32(-1, 0) * 256",
        "draw(48, 2": "draw(48, 512",
        "gl_InstanceIndex": "(gl_InstanceIndex % 2)",
    },
    "crowd": {"draw(144, 3": "draw(144, 96", "gl_InstanceIndex": "((gl_InstanceIndex - 2) % 3 + 2)"},
    "curved_triangles": instances("6", 512),
    "dust": instances("2", 512),
    "dynamic_indices": instances("20", 512),
    "hair": instances("4", 512),
    "quad_levels": instances("2", 512),
    "terrain": instances("16", 512),
    "triangle_levels": instances("9", 512),
    "wide_patches": instances("96", 512),
}

# kind: folder in the corpus, and what is done to its shaders
GROUPS: dict[str, Replacements] = {
    "culled_patches": instances("3", 2048),
    "equal_triangle_pattern": instances("48", 2),
    "faceted_terrain": instances("180", 128),
    "fur_ribbons": instances("4", 1024),
    "grass": {"draw(4, 2": "draw(4, 384", "gl_InstanceIndex": "((gl_InstanceIndex - 3) % 2 + 3)"},
    "indirect_blades": indirect_instances(512, "4, 2", "6, 1") | {"gl_InstanceIndex": "gl_InstanceIndex % 3"},
    "indirect_culling": indirect_instances(512, "96, 1", "72, 2", "48, 1") | {"0.5, 1), 4": "0.5, 1) * 512, 4"},
    "indirect_patches": indirect_instances(2048, "4, 2", "6, 1") | {"gl_InstanceIndex": "gl_InstanceIndex % 3"},
    "indirect_sprites": indirect_instances(192, "40, 2", "75, 1"),
    "indirect_strips": indirect_instances(384, "110, 1", "170, 2"),
    "indirect_vertices": indirect_instances(8192, "6, 2", "3, 1"),
    "odd_quad_pattern": instances("48", 8),
}

KINDS = {
    "compute": ("source", COMPUTE),
    "pixel": ("source", PIXEL),
    "vertex": ("source", VERTEX),
    "geometry": ("geometry/source", GEOMETRY),
    "tessellation": ("tessellation", TESSELLATION),
    "groups": ("groups/source", GROUPS),
}
