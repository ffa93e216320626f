# Judges a device's results by the interpreter's, finds where they part, and shrinks the case.
add_library(shaderd_check STATIC encoding.cpp judge.cpp listing.cpp probes.cpp reduce.cpp trace.cpp)
shaderd_export_headers(shaderd_check check)
target_link_libraries(shaderd_check PUBLIC shaderd_cases shaderd_interpreter)
target_compile_options(shaderd_check PRIVATE -O1)
shaderd_build_as_one(shaderd_check)
