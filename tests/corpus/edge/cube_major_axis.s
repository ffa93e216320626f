// v_cubema_f32 flushes and obeys omod in every mode, and gives -0 only when rounding down.
// One lane writes v[10:15] to s[0:3]. It reads -0, two denormals and 1.5 from s[4:7].
    buffer_load_dwordx4 v[2:5], off, s[4:7], 0
    s_waitcnt vmcnt(0)
    v_cubema_f32 v10, v2, v2, v2
    v_cubema_f32 v11, v3, v2, v4
    v_cubema_f32 v12, v2, v5, v2 mul:2
    v_cubeid_f32 v13, v2, v5, v2 mul:2
    s_round_mode 2
    v_cubema_f32 v14, v2, v2, v2
    v_cubema_f32 v15, v3, v2, v4
    s_waitcnt vmcnt(0)
    buffer_store_dword v10, off, s[0:3], 0 offset:0
    buffer_store_dword v11, off, s[0:3], 0 offset:4
    buffer_store_dword v12, off, s[0:3], 0 offset:8
    buffer_store_dword v13, off, s[0:3], 0 offset:12
    buffer_store_dword v14, off, s[0:3], 0 offset:16
    buffer_store_dword v15, off, s[0:3], 0 offset:20
    s_endpgm
