shaderd_test(quality_test SOURCES corpus.cpp pinned_test.cpp round_trip_test.cpp variant_test.cpp
  LIBRARIES shaderd_cases shaderd_worker_tasks)
