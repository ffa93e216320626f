shaderd_test(quality_test SOURCES corpus.cpp pinned_test.cpp round_trip_test.cpp variant_test.cpp
  LIBRARIES shaderd_cases shaderd_worker_tasks)
shaderd_test(validator_test SOURCES corpus.cpp mutator.cpp validator_test.cpp LIBRARIES shaderd_cases shaderd_worker_tasks)

# The baseline is of Debian 12's Mesa, and says nothing of another's.
add_test(NAME radv_stats COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/radv-stats)
set_tests_properties(radv_stats PROPERTIES
  ENVIRONMENT SHADERD_BUILD_DIR=${PROJECT_BINARY_DIR}
  SKIP_REGULAR_EXPRESSION "the baseline holds statistics from")
