// A lane loads from one buffer, then stores to another and loads that back. NVIDIA 580 gives the old word.
//
// Reduced from a random program.
    s_mov_b32 s15, 0
    v_mov_b32_e32 v5, 0x22b57abe
    v_mov_b32_e32 v6, 0x64b1c786
    v_mov_b32_e32 v7, 0x4d1839a1
    v_mov_b32_e32 v8, 0x5441035d
    s_mov_b32 s27, 0x31016fac
    buffer_load_dword v12, v12, s[24:27], 0 offen
    v_lshlrev_b32_e32 v15, 3, v0
    buffer_store_dword v6, v15, s[4:7], s15 offen
    buffer_load_dword v13, v15, s[4:7], s15 offen
    v_mad_u32_u24 v19, v8, 37, v13
    v_xor_b32_e32 v8, v19, v8
    buffer_store_dwordx4 v[5:8], v12, s[0:3], 0 offen offset:16
    s_endpgm
