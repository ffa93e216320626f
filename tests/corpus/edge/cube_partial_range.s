// A cube T# of three layers samples six faces, but loads and queries three. One of a single layer has six.
// One lane writes v[10:15] to s[0:3]. s[8:15] has three layers, s[16:23] has one, and s[24:27] is the S#.
    v_mov_b32 v2, 1.5
    v_mov_b32 v3, 4.0
    v_mov_b32 v4, 0
    v_mov_b32 v5, 2
    v_mov_b32 v6, 3
    image_sample_lz v10, [v2, v2, v3], s[8:15], s[24:27] dmask:1 dim:CUBE
    image_load v11, [v4, v4, v5], s[8:15] dmask:1 dim:CUBE unorm
    image_load v12, [v4, v4, v6], s[8:15] dmask:1 dim:CUBE unorm
    image_load v13, [v4, v4, v6], s[16:23] dmask:1 dim:CUBE unorm
    image_get_resinfo v14, v4, s[8:15] dmask:4 dim:CUBE
    image_get_resinfo v15, v4, s[16:23] dmask:4 dim:CUBE
    s_waitcnt vmcnt(0)
    buffer_store_dword v10, off, s[0:3], 0 offset:0
    buffer_store_dword v11, off, s[0:3], 0 offset:4
    buffer_store_dword v12, off, s[0:3], 0 offset:8
    buffer_store_dword v13, off, s[0:3], 0 offset:12
    buffer_store_dword v14, off, s[0:3], 0 offset:16
    buffer_store_dword v15, off, s[0:3], 0 offset:20
    s_endpgm
