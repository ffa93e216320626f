// Under FP16_OVFL, v_div_fixup_f16 is infinite only for a zero denominator or an infinite numerator.
// One lane writes v[10:13] to s[0:3]. It reads 0, 1, infinity and a NaN from s[4:7].
    buffer_load_dwordx4 v[2:5], off, s[4:7], 0
    s_waitcnt vmcnt(0)
    v_mov_b32 v10, 0
    v_mov_b32 v11, 0
    v_mov_b32 v12, 0
    v_mov_b32 v13, 0
    v_div_fixup_f16 v10, v3, v2, v3
    v_div_fixup_f16 v11, v3, v3, v4
    v_div_fixup_f16 v12, v4, v3, v3
    v_div_fixup_f16 v13, v5, v3, -v3
    s_waitcnt vmcnt(0)
    buffer_store_dword v10, off, s[0:3], 0 offset:0
    buffer_store_dword v11, off, s[0:3], 0 offset:4
    buffer_store_dword v12, off, s[0:3], 0 offset:8
    buffer_store_dword v13, off, s[0:3], 0 offset:12
    s_endpgm
