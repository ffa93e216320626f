include(CMakePackageConfigHelpers)

# All that `cmake --install` needs, without the tests.
add_custom_target(shaderd-installable)
function(shaderd_install)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" EXPORT TARGETS)
  install(${ARGV})
  add_dependencies(shaderd-installable ${arg_TARGETS})
endfunction()

shaderd_install(TARGETS libshaderd libshaderd_static EXPORT shaderd)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/client/include/shaderd TYPE INCLUDE)
if(SHADERD_BUILD_PROGRAMS)
  # The daemon looks for its worker beside itself.
  shaderd_install(TARGETS shaderd shaderd-worker shaderctl)
  install(FILES ../shaderd.service DESTINATION lib/systemd/user)
endif()
install(DIRECTORY ${PROJECT_SOURCE_DIR}/proto/shaderd/v1 DESTINATION ${CMAKE_INSTALL_DATADIR}/shaderd/proto/shaderd
  PATTERN worker.proto EXCLUDE)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/client/examples DESTINATION ${CMAKE_INSTALL_DATADIR}/shaderd)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/ DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/shaderd)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/shaderd RENAME copyright)

# The library has no dependencies, so its exported targets are the whole package.
set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/shaderd)
install(EXPORT shaderd NAMESPACE shaderd:: FILE shaderdConfig.cmake DESTINATION ${package_directory})
write_basic_package_version_file(shaderdConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/shaderdConfigVersion.cmake DESTINATION ${package_directory})

file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(shaderd.pc.in shaderd.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/shaderd.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The shaderd project")
  set(CPACK_PACKAGE_DESCRIPTION "A daemon that turns RDNA shaders into SPIR-V, its client library, and shaderctl.")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION graphics)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS vulkan-icd)
  include(CPack)
endif()
