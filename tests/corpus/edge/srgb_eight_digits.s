// sRGB of one or two channels decodes to eight significant bits.
// One lane writes v[10:13] to s[0:3]. s[8:15] is an 8_8_SRGB image.
    v_mov_b32 v2, 0
    v_mov_b32 v3, 1
    image_load v[10:11], [v2, v2], s[8:15] dmask:3 dim:2D unorm
    image_load v[12:13], [v3, v2], s[8:15] dmask:3 dim:2D unorm
    s_waitcnt vmcnt(0)
    buffer_store_dword v10, off, s[0:3], 0 offset:0
    buffer_store_dword v11, off, s[0:3], 0 offset:4
    buffer_store_dword v12, off, s[0:3], 0 offset:8
    buffer_store_dword v13, off, s[0:3], 0 offset:12
    s_endpgm
