# A static library of the code generated from FILES, given without their extension. With GRPC it holds
# the service stubs instead of the messages.
function(shaderd_proto_library target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "GRPC" "" "FILES")
  set(out ${PROJECT_BINARY_DIR}/generated)
  file(MAKE_DIRECTORY ${out})
  set(generator --cpp_out=${out})
  set(suffix pb)
  if(arg_GRPC)
    set(generator --grpc_out=${out} --plugin=protoc-gen-grpc=${SHADERD_GRPC_PLUGIN})
    set(suffix grpc.pb)
  endif()
  add_library(${target} STATIC EXCLUDE_FROM_ALL)
  foreach(file IN LISTS arg_FILES)
    add_custom_command(
      OUTPUT ${out}/${file}.${suffix}.cc ${out}/${file}.${suffix}.h
      COMMAND protobuf::protoc -I ${CMAKE_CURRENT_SOURCE_DIR} ${generator} ${file}.proto
      DEPENDS ${file}.proto)
    target_sources(${target} PRIVATE ${out}/${file}.${suffix}.cc)
  endforeach()
  target_include_directories(${target} SYSTEM PUBLIC ${out})
  target_link_libraries(${target} PUBLIC protobuf::libprotobuf)
  target_compile_options(${target} PRIVATE -w)
endfunction()

set(public_files
  shaderd/v1/case
  shaderd/v1/geometry
  shaderd/v1/glsl
  shaderd/v1/glsl_service
  shaderd/v1/request
  shaderd/v1/result
  shaderd/v1/service
  shaderd/v1/stage
  shaderd/v1/tessellation)
shaderd_proto_library(shaderd_proto FILES ${public_files})

if(SHADERD_BUILD_PROGRAMS AND SHADERD_GRPC)
  pkg_check_modules(grpc REQUIRED IMPORTED_TARGET GLOBAL grpc++)
  find_program(SHADERD_GRPC_PLUGIN grpc_cpp_plugin REQUIRED)
  shaderd_proto_library(shaderd_grpc GRPC FILES shaderd/v1/glsl_service shaderd/v1/service)
  target_link_libraries(shaderd_grpc PUBLIC shaderd_proto PkgConfig::grpc)
endif()
if(SHADERD_BUILD_PROGRAMS)
  shaderd_proto_library(shaderd_worker_proto FILES shaderd/v1/worker)
  target_link_libraries(shaderd_worker_proto PUBLIC shaderd_proto)
endif()

# What shaderd-schema derives from the public files.
shaderd_program(shaderd-schema schema/field_lists.cpp schema/lite_messages.cpp schema/main.cpp)
shaderd_export_headers(shaderd-schema proto)
target_link_libraries(shaderd-schema PRIVATE fmt::fmt protobuf::libprotobuf)
target_compile_options(shaderd-schema PRIVATE ${shaderd_unoptimised})
set_target_properties(shaderd-schema PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
shaderd_build_as_one(shaderd-schema)

set(derived ${PROJECT_BINARY_DIR}/derived)
list(TRANSFORM public_files APPEND .proto OUTPUT_VARIABLE public_protos)
list(TRANSFORM public_files REPLACE ".+" "${derived}/lite/\\0.pb.h" OUTPUT_VARIABLE lite_headers)
add_custom_command(
  OUTPUT descriptors.binpb
  BYPRODUCTS ${derived}/fields/shaderd/v1/fields.inc ${lite_headers}
  COMMAND protobuf::protoc -I ${CMAKE_CURRENT_SOURCE_DIR} --descriptor_set_out=descriptors.binpb ${public_protos}
  COMMAND shaderd-schema descriptors.binpb ${derived}
  DEPENDS shaderd-schema ${public_protos})
add_custom_target(shaderd_derived DEPENDS descriptors.binpb)

# For common/wire/fields.h. It needs no Protobuf.
add_library(shaderd_fields INTERFACE)
target_include_directories(shaderd_fields INTERFACE ${derived}/fields)
add_dependencies(shaderd_fields shaderd_derived)

# The messages of common/lite in place of Protobuf's. They get a namespace of their own, so that a program can
# link both.
find_path(SHADERD_PROTOZERO protozero/pbf_reader.hpp REQUIRED)
add_library(shaderd_lite_messages INTERFACE)
target_include_directories(shaderd_lite_messages SYSTEM INTERFACE ${derived}/lite ${SHADERD_PROTOZERO})
target_compile_definitions(shaderd_lite_messages INTERFACE SHADERD_LITE_MESSAGES v1=v1_lite)
target_link_libraries(shaderd_lite_messages INTERFACE shaderd_fields)
