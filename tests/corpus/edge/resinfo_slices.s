// With a DIM of 3D, the third component is one for a 2D T#, and the layer count for an array.
// One lane writes v[10:11] to s[0:3]. s[8:15] is 2D, and s[16:23] has five layers.
    v_mov_b32 v2, 0
    image_get_resinfo v10, v2, s[8:15] dmask:4 dim:3D
    image_get_resinfo v11, v2, s[16:23] dmask:4 dim:3D
    s_waitcnt vmcnt(0)
    buffer_store_dword v10, off, s[0:3], 0 offset:0
    buffer_store_dword v11, off, s[0:3], 0 offset:4
    s_endpgm
