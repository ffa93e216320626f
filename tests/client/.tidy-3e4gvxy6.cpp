#include "/tmp/client/tests/client/background_test.cpp"
#include "/tmp/client/tests/client/fault_test.cpp"
#include "/tmp/client/tests/client/host_test.cpp"
#include "/tmp/client/tests/client/library_test.cpp"
