// A D16 buffer load saturates integers and rounds singles toward zero.
// One lane writes v[10:12] to s[0:3]. It reads from s[4:7].
    tbuffer_load_format_d16_xy v10, off, s[4:7], 0 format:[BUF_FMT_32_32_UINT]
    tbuffer_load_format_d16_xy v11, off, s[4:7], 0 format:[BUF_FMT_32_32_SINT]
    tbuffer_load_format_d16_xy v12, off, s[4:7], 0 format:[BUF_FMT_32_32_FLOAT] offset:8
    s_waitcnt vmcnt(0)
    buffer_store_dword v10, off, s[0:3], 0 offset:0
    buffer_store_dword v11, off, s[0:3], 0 offset:4
    buffer_store_dword v12, off, s[0:3], 0 offset:8
    s_endpgm
