shaderd_test(quality_test SOURCES corpus.cpp pinned_test.cpp LIBRARIES shaderd_cases shaderd_recompiler shaderd_wire)
