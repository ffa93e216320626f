add_subdirectory(isa)
