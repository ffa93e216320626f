// The greater of an absolute difference and a negative number.
// NVIDIA 580 picks the negative one, if the magnitude is a maximum too.
//
// Reduced from a random program.
    s_bfe_u32 s14, s13, 0x50014
    s_mov_b32 s16, 0xb5606fe5
    s_load_dword s17, s[10:11], 0x4
    s_mov_b32 s18, 0x986b0e68
    s_load_dword s20, s[10:11], 0x10
    v_mov_b32_e32 v3, 0xf6dceb9f
    v_mov_b32_e32 v4, 0x15b7e990
    s_cbranch_scc1 1
    s_barrier
    s_absdiff_i32 s24, s18, s20
    s_cmp_ge_i32 s24, s17
    s_cselect_b32 s24, s24, s17
    s_add_u32 s16, s16, s24
    v_mad_u32_u24 v19, v3, 37, s16
    v_xor_b32_e32 v3, v19, v3
    v_mov_b32_e32 v12, 0x60
    buffer_store_dwordx4 v[1:4], v12, s[0:3], 0 offen
    s_endpgm
