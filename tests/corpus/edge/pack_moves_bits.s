// v_pack_b32_f16 keeps a signalling NaN unless IEEE mode is on, and flushes only as a source.
// One lane writes v[10:14] to s[0:3]. It reads v[2:5] from s[4:7].
    buffer_load_dwordx4 v[2:5], off, s[4:7], 0
    s_waitcnt vmcnt(0)
    v_pack_b32_f16 v10, v2, v3
    v_pack_b32_f16 v11, -v4, v2 op_sel:[0,1,0]
    s_denorm_mode 4
    v_pack_b32_f16 v12, v4, v5
    s_denorm_mode 8
    v_pack_b32_f16 v13, v4, v5
    s_setreg_imm32_b32 hwreg(HW_REG_MODE, 9, 1), 1
    v_pack_b32_f16 v14, v2, v3
    s_waitcnt vmcnt(0)
    buffer_store_dword v10, off, s[0:3], 0 offset:0
    buffer_store_dword v11, off, s[0:3], 0 offset:4
    buffer_store_dword v12, off, s[0:3], 0 offset:8
    buffer_store_dword v13, off, s[0:3], 0 offset:12
    buffer_store_dword v14, off, s[0:3], 0 offset:16
    s_endpgm
