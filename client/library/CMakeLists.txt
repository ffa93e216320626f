# The parts with neither Protobuf nor gRPC.
add_library(shaderd_client_core STATIC descriptors.cpp views.cpp)
shaderd_export_headers(shaderd_client_core library)
target_link_libraries(shaderd_client_core PUBLIC shaderd_common shaderd_headers Threads::Threads)
