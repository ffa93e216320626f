find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PNG REQUIRED)
find_package(pugixml REQUIRED)

shaderd_program(shaderctl
  admin.cpp
  baseline.cpp
  baseline_file.cpp
  bench.cpp
  check.cpp
  compile.cpp
  corpus.cpp
  device_runner.cpp
  disassemble.cpp
  json.cpp
  junit.cpp
  main.cpp
  pictures.cpp
  program.cpp
  raw_shader.cpp
  replay.cpp
  report.cpp
  run.cpp
  session.cpp
  stats.cpp)
shaderd_export_headers(shaderctl cli)
target_compile_definitions(shaderctl PRIVATE SHADERD_VERSION="${PROJECT_VERSION}")
target_link_libraries(shaderctl PRIVATE
  shaderd_vulkan shaderd_client shaderd_cases shaderd_check shaderd_os_programs shaderd_wire PkgConfig::xxhash
  CLI11::CLI11 nlohmann_json::nlohmann_json PNG::PNG pugixml::pugixml)
if(SHADERD_GRPC)
  target_sources(shaderctl PRIVATE remote.cpp)
  target_link_libraries(shaderctl PRIVATE PkgConfig::grpc)
else()
  target_sources(shaderctl PRIVATE no_remote.cpp)
endif()
# These are mostly templates from libraries: slow to optimise, and never hot.
set_property(SOURCE baseline_file.cpp main.cpp PROPERTY COMPILE_OPTIONS -O0)
set_property(SOURCE json.cpp PROPERTY COMPILE_OPTIONS -O1)  # likewise, but it runs for every case
shaderd_build_as_one(shaderctl)
