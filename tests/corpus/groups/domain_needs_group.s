// A domain shader passes its coordinates through LDS, as the first half of a geometry program does.
//
// The hull shader makes one quad of 2 by 2.
    s_mov_b64 exec, 1
    v_mov_b32 v10, 2.0
    v_mov_b32 v11, 2.0
    v_mov_b32 v12, 2.0
    v_mov_b32 v13, 2.0
    buffer_store_dwordx4 v[10:13], off, s[8:11], s4
    buffer_store_dwordx2 v[10:11], off, s[8:11], s4 offset:16
    s_endpgm
// The domain shader. v5 and v6 are the coordinates, so the patch covers the lower right quarter.
    s_mov_b64 exec, -1
    s_bfe_u32 s0, s2, 0x9000c
    s_bfe_u32 s1, s2, 0x90016
    s_lshl_b32 s1, s1, 12
    s_or_b32 m0, s0, s1
    s_sendmsg sendmsg(MSG_GS_ALLOC_REQ)
    v_mbcnt_lo_u32_b32 v20, -1, 0
    v_mbcnt_hi_u32_b32 v20, -1, v20
    s_bfe_u32 s0, s3, 0x80008
    v_cmpx_gt_u32 s0, v20
    exp prim v0, off, off, off done
    s_mov_b64 exec, -1
    s_and_b32 s0, s3, 0xff
    v_cmpx_gt_u32 s0, v20
    v_lshlrev_b32 v9, 3, v20
    ds_write_b64 v9, v[5:6]
    s_waitcnt lgkmcnt(0)
    s_barrier
    ds_read_b64 v[5:6], v9
    s_waitcnt lgkmcnt(0)
    v_mov_b32 v3, 0
    v_mov_b32 v4, 1.0
    exp pos0 v5, v6, v3, v4 done
    s_endpgm
// The pixel shader.
    v_mov_b32 v0, 42
    exp mrt0 v0, off, off, off done vm
    s_endpgm
