#include "/tmp/client/tests/client/allocations.cpp"
#include "/tmp/client/tests/client/lite_test.cpp"
