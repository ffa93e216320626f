# Case files and corpora. Protobuf, but no gRPC.
add_library(shaderd_cases STATIC case_file.cpp implied_state.cpp)
shaderd_export_headers(shaderd_cases cases)
target_link_libraries(shaderd_cases PUBLIC shaderd_common shaderd_proto)
