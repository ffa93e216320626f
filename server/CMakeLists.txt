add_subdirectory(recompiler)
add_subdirectory(channel)
add_subdirectory(daemon)
add_subdirectory(worker)
