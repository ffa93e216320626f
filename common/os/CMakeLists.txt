# Every system call that libshaderd makes. A port replaces this directory.
add_library(shaderd_os STATIC files.cpp process.cpp socket.cpp)
target_link_libraries(shaderd_os PUBLIC shaderd_common Threads::Threads PRIVATE ${CMAKE_DL_LIBS})
shaderd_build_as_one(shaderd_os)
