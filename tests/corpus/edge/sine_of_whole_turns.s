// The sine of a whole number of turns is +0, and only that of -0 is -0.
// One lane writes v[10:13] to s[0:3]. It reads v[2:5] from s[4:7].
    buffer_load_dwordx4 v[2:5], off, s[4:7], 0
    s_waitcnt vmcnt(0)
    v_sin_f32 v10, v2
    v_sin_f32 v11, v3
    v_sin_f32 v12, v4
    v_sin_f32 v13, v5
    s_waitcnt vmcnt(0)
    buffer_store_dword v10, off, s[0:3], 0 offset:0
    buffer_store_dword v11, off, s[0:3], 0 offset:4
    buffer_store_dword v12, off, s[0:3], 0 offset:8
    buffer_store_dword v13, off, s[0:3], 0 offset:12
    s_endpgm
