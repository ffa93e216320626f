# Case files and corpora. Protobuf, but no gRPC.
add_library(shaderd_cases STATIC case_file.cpp comparison.cpp implied_state.cpp work.cpp)
shaderd_export_headers(shaderd_cases cases)
target_link_libraries(shaderd_cases PUBLIC shaderd_common shaderd_proto PRIVATE shaderd_os)
shaderd_build_as_one(shaderd_cases)
