// Two calls inside a branch each take a wave's maximum. NVIDIA 580 gets the second reduction wrong.
//
// Reduced from a random program.
    .fill 9, 4, 0xbf800000  // s_nop
    v_mad_u32_u24 v10, s12, 64, v0
    v_lshrrev_b32_e32 v12, 5, v0
    v_add_nc_u32_e32 v12, 1, v12
    .fill 2, 4, 0xbf800000  // s_nop
    s_load_dword s16, s[10:11], null
    .fill 2, 4, 0xbf800000  // s_nop
    s_load_dword s18, s[10:11], 0x8
    .fill 2, 4, 0xbf800000  // s_nop
    s_load_dword s20, s[10:11], 0x10
    .fill 7, 4, 0xbf800000  // s_nop
    v_add_nc_u32_e32 v2, 0x7d51cfdf, v10
    v_mul_lo_u32 v2, 0x46500d6d, v2
    v_add_nc_u32_e32 v3, 0xe38e3d0a, v10
    v_mul_lo_u32 v3, 0x11108889, v3
    v_mov_b32_e32 v4, 0x4086f944
    .fill 3, 4, 0xbf800000  // s_nop
    v_mov_b32_e32 v5, 0x218c29b2
    .fill 5, 4, 0xbf800000  // s_nop
    v_mov_b32_e32 v6, 0xde0d89b
    s_nop 0
    v_mov_b32_e32 v7, 0x103b01e7
    .fill 3, 4, 0xbf800000  // s_nop
    v_add_nc_u32_e32 v8, 0xca5c5c2a, v10
    .fill 6, 4, 0xbf800000  // s_nop
    scratch_store_dwordx4 v12, v[1:4], off
    v_mov_b32_e32 v12, 16
    scratch_store_dwordx4 v12, v[1:4], off
    s_nop 0
    v_mov_b32_e32 v12, v2
    .fill 2, 4, 0xbf800000  // s_nop
    v_mad_u32_u24 v19, v6, 37, v12
    v_xor_b32_e32 v6, v19, v6
    s_load_dwordx2 s[24:25], s[8:9], 0x8
    .fill 3, 4, 0xbf800000  // s_nop
    s_dcache_inv
    .fill 3, 4, 0xbf800000  // s_nop
    v_mad_u32_u24 v19, v3, 37, s24
    v_xor_b32_e32 v3, v19, v3
    .fill 2, 4, 0xbf800000  // s_nop
    s_branch 353
    .fill 18, 4, 0xbf800000  // s_nop
    s_bitcmp1_b32 s16, 28
    s_cbranch_scc0 69
    .fill 23, 4, 0xbf800000  // s_nop
    s_getpc_b64 s[24:25]
    .fill 44, 4, 0xbf800000  // s_nop
    s_branch 194
    .fill 6, 4, 0xbf800000  // s_nop
    s_call_b64 s[74:75], 6
    s_nop 0
    s_mov_b32 s24, 0x320
    s_nop 0
    s_swappc_b64 s[74:75], s[24:25]
    s_branch 73
    .fill 7, 4, 0xbf800000  // s_nop
    scratch_store_dword v12, v2, off
    v_and_b32_e32 v12, 28, v8
    scratch_load_dword v13, v12, off
    v_mad_u32_u24 v19, v6, 37, v13
    v_xor_b32_e32 v6, v19, v6
    .fill 3, 4, 0xbf800000  // s_nop
    v_cndmask_b32_e64 v12, 0, v6, s24
    v_max_u32_dpp v12, v12, v12 row_xmask:1 row_mask:0xf bank_mask:0xf
    v_max_u32_dpp v12, v12, v12 row_xmask:2 row_mask:0xf bank_mask:0xf
    v_max_u32_dpp v12, v12, v12 row_xmask:4 row_mask:0xf bank_mask:0xf
    v_max_u32_dpp v12, v12, v12 row_xmask:8 row_mask:0xf bank_mask:0xf
    v_permlanex16_b32 v13, v12, 0, 0
    v_max_u32_e32 v12, v12, v13
    v_readlane_b32 s26, v12, 31
    s_nop 0
    s_xor_b32 s20, s20, s26
    .fill 37, 4, 0xbf800000  // s_nop
    s_setpc_b64 s[74:75]
    .fill 123, 4, 0xbf800000  // s_nop
    v_mad_u32_u24 v19, v2, 37, s18
    v_xor_b32_e32 v2, v19, v2
    .fill 3, 4, 0xbf800000  // s_nop
    v_mad_u32_u24 v19, v5, 37, s20
    v_xor_b32_e32 v5, v19, v5
    .fill 3, 4, 0xbf800000  // s_nop
    v_mul_u32_u24_e32 v12, 48, v10
    buffer_store_dwordx4 v[1:4], v12, s[0:3], 0 offen
    buffer_store_dwordx4 v[5:8], v12, s[0:3], 0 offen offset:16
    .fill 2, 4, 0xbf800000  // s_nop
    s_endpgm
    .fill 35, 4, 0xbf800000  // s_nop
    s_mov_b32 s24, -1
    s_branch 65180
    .fill 5, 4, 0xbf800000  // s_nop
    s_branch 65472
