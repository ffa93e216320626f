// Of the comparisons with a NaN, only "not equal" and "always" hold.
// One lane writes v[10:11] to s[0:3]. s[8:15] is a 3D image. s[16:19] compares for greater, and s[20:23] for not equal.
    v_mov_b32 v2, 0.5
    image_sample_c_lz v10, [v2, v2, v2, v2], s[8:15], s[16:19] dmask:1 dim:3D
    image_sample_c_lz v11, [v2, v2, v2, v2], s[8:15], s[20:23] dmask:1 dim:3D
    s_waitcnt vmcnt(0)
    buffer_store_dword v10, off, s[0:3], 0 offset:0
    buffer_store_dword v11, off, s[0:3], 0 offset:4
    s_endpgm
