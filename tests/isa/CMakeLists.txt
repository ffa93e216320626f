shaderd_test(decoder_test SOURCES decoder_test.cpp LIBRARIES shaderd_isa)
