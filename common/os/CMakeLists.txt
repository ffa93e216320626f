# Every system call but the sandbox's. A port adds a directory.
if(WIN32)
  set(library windows/files.cpp windows/pipe.cpp windows/process.cpp windows/socket.cpp windows/system.cpp)
else()
  set(library linux/files.cpp linux/process.cpp linux/socket.cpp)
endif()
add_library(shaderd_os STATIC ${library})
target_link_libraries(shaderd_os PUBLIC shaderd_common Threads::Threads PRIVATE ${CMAKE_DL_LIBS})
shaderd_build_as_one(shaderd_os)

# Those that only the programs make.
add_library(shaderd_os_programs STATIC EXCLUDE_FROM_ALL
  ${shaderd_system}/child.cpp ${shaderd_system}/service.cpp ${shaderd_system}/stack.cpp)
target_link_libraries(shaderd_os_programs PUBLIC shaderd_os)
shaderd_build_as_one(shaderd_os_programs)
