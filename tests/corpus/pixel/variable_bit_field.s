// A bit field of a scalar, whose offset and width both vary by lane. NVIDIA 580 gets that wrong here as one instruction.
//
// The pixel shader of a draw, reduced from a random program.
    .fill 2, 4, 0xbf800000  // s_nop
    v_mov_b32_e32 v10, v2
    .fill 6, 4, 0xbf800000  // s_nop
    s_load_dword s19, s[10:11], 0xc
    .fill 2, 4, 0xbf800000  // s_nop
    s_load_dword s21, s[10:11], 0x14
    .fill 2, 4, 0xbf800000  // s_nop
    v_mov_b32_e32 v1, 0x75044796
    .fill 1, 4, 0xbf800000  // s_nop
    v_add_nc_u32_e32 v2, 0xe05f5588, v10
    .fill 3, 4, 0xbf800000  // s_nop
    v_mov_b32_e32 v3, 0x769c61b7
    .fill 3, 4, 0xbf800000  // s_nop
    v_mov_b32_e32 v4, 0xbf518eac
    .fill 13, 4, 0xbf800000  // s_nop
    v_add_nc_u32_e32 v7, 0x43775607, v10
    .fill 3, 4, 0xbf800000  // s_nop
    v_mov_b32_e32 v8, 0x83690d11
    .fill 5, 4, 0xbf800000  // s_nop
    s_cbranch_execz 76
    .fill 14, 4, 0xbf800000  // s_nop
    s_getpc_b64 s[24:25]
    .fill 30, 4, 0xbf800000  // s_nop
    v_mov_b32_e32 v12, s21
    .fill 8, 4, 0xbf800000  // s_nop
    s_andn2_b64 vcc, exec, s[24:25]
    s_cbranch_vccz 14
    s_load_dwordx4 s[24:27], s[8:9], 0x110
    .fill 1, 4, 0xbf800000  // s_nop
    buffer_load_format_xyzw v[12:15], v12, s[24:27], 0 idxen
    .fill 16, 4, 0xbf800000  // s_nop
    v_mov_b32_e32 v12, s19
    .fill 10, 4, 0xbf800000  // s_nop
    s_load_dword s57, s[8:9], null
    s_sub_u32 s57, s57, 1
    s_cbranch_scc1 24
    s_load_dword s58, s[8:9], null
    .fill 6, 4, 0xbf800000  // s_nop
    flat_load_dwordx2 v[14:15], v[12:13]
    v_mad_u32_u24 v19, v3, 37, v15
    v_xor_b32_e32 v3, v19, v3
    .fill 8, 4, 0xbf800000  // s_nop
    s_sub_u32 s58, s58, 1
    s_cbranch_scc0 65515
    s_branch 65510
    .fill 151, 4, 0xbf800000  // s_nop
    v_cmp_gt_u16_e32 vcc, v2, v1
    s_and_saveexec_b64 s[44:45], vcc
    .fill 6, 4, 0xbf800000  // s_nop
    v_bfe_u32 v12, s21, v7, v7
    v_mad_u32_u24 v19, v7, 37, v12
    v_xor_b32_e32 v7, v19, v7
    .fill 149, 4, 0xbf800000  // s_nop
    v_cmp_gt_u16_e32 vcc, v1, v7
    s_and_saveexec_b64 s[48:49], vcc
    .fill 15, 4, 0xbf800000  // s_nop
    s_mov_b64 s[60:61], exec
    .fill 3, 4, 0xbf800000  // s_nop
    s_and_saveexec_b64 s[38:39], vcc
    .fill 17, 4, 0xbf800000  // s_nop
    image_sample_lz v14, v[12:13], s[24:31], s[32:35] dmask:0x4 dim:SQ_RSRC_IMG_2D
    s_xor_b64 exec, exec, s[38:39]
    s_cbranch_execnz 65512
    s_mov_b64 exec, s[60:61]
    v_mad_u32_u24 v19, v3, 37, v14
    v_xor_b32_e32 v3, v19, v3
    .fill 13, 4, 0xbf800000  // s_nop
    v_mad_u32_u24 v19, v8, 37, s19
    v_xor_b32_e32 v8, v19, v8
    .fill 9, 4, 0xbf800000  // s_nop
    v_xor_b32_e32 v4, v4, v8
    .fill 3, 4, 0xbf800000  // s_nop
    exp mrt0 v1, v2, v3, v4 done vm
    s_endpgm
