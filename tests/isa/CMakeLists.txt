shaderd_test(decoder_test SOURCES decoder_test.cpp LIBRARIES shaderd_isa)

shaderd_execution_test(opcode_test
  SOURCES compile_test.cpp coverage.cpp inputs.cpp lane_checks.cpp memory_checks.cpp
          opcode_test.cpp rounding_test.cpp scalar_checks.cpp suite.cpp vector_checks.cpp vector_form.cpp
  LIBRARIES shaderd_cases shaderd_interpreter)
