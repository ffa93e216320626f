add_library(shaderd_isa STATIC opcode.cpp instruction.cpp decoder.cpp disassembler.cpp symbols.cpp)
shaderd_export_headers(shaderd_isa recompiler/isa)
target_link_libraries(shaderd_isa PUBLIC shaderd_common)
shaderd_build_as_one(shaderd_isa)
