// A V# or an S# may lie in s104, s105 and VCC. The assembler refuses that, so two instructions are words.
// One lane writes v[10:11] to s[0:3]. s[4:7] is a buffer, s[8:15] an image, and s[16:19] an S# with a white border.
    s_mov_b64 s[104:105], s[4:5]
    s_mov_b64 vcc, s[6:7]
    .long 0xe0300004, 0x801a0a00  // buffer_load_dword v10, off, s[104:107], 0 offset:4
    s_mov_b64 s[104:105], s[16:17]
    s_mov_b64 vcc, s[18:19]
    v_mov_b32 v2, 4.0
    v_mov_b32 v3, 0.5
    .long 0xf09c0108, 0x03420b02  // image_sample_lz v11, v[2:3], s[8:15], s[104:107] dmask:1 dim:2D
    s_waitcnt vmcnt(0)
    buffer_store_dword v10, off, s[0:3], 0 offset:0
    buffer_store_dword v11, off, s[0:3], 0 offset:4
    s_endpgm
