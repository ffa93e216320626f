#include "/work/main/common/os/linux/files.cpp"
#include "/work/main/common/os/linux/process.cpp"
#include "/work/main/common/os/linux/socket.cpp"
