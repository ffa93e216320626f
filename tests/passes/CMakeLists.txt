find_package(SPIRV-Tools REQUIRED)

shaderd_test(pass_test SOURCES pass_test.cpp runner.cpp text_test.cpp
  LIBRARIES shaderd_recompiler shaderd_wire SPIRV-Tools-static)
