# Each tests/AREA/NAME_test.c is one cmocka program, and each tests/AREA/NAME_test.sh one script that gets
# the path of nsmc. The folder's name is the test's label. Exit status 77 means "skipped".
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(nsm_test_support STATIC ${support_sources})
target_compile_definitions(nsm_test_support PUBLIC NSM_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(nsm_test_support PUBLIC nsm_commands PkgConfig::CMOCKA)

add_subdirectory(cuda)
add_subdirectory(embedding)
add_subdirectory(races EXCLUDE_FROM_ALL)

set(NSM_TEST_CACHE ${PROJECT_BINARY_DIR}/test-cache CACHE PATH "Where the tests keep the CPU's compiled kernels")

file(GLOB test_files CONFIGURE_DEPENDS */*_test.c */*_test.sh)
foreach(file IN LISTS test_files)
  cmake_path(GET file STEM name)
  cmake_path(GET file PARENT_PATH folder)
  cmake_path(GET folder FILENAME area)
  if(file MATCHES "\\.c$")
    add_executable(${name} ${file})
    target_link_libraries(${name} PRIVATE nsm_test_support $<$<STREQUAL:${area},cuda>:nsm_test_gpu>
                                          $<$<STREQUAL:${area},embedding>:nsm_test_embedding>
                                          "$<$<STREQUAL:${name},formats_test>:PkgConfig::NETCDF;PkgConfig::MATIO;PkgConfig::LZF>")
    add_test(NAME ${name} COMMAND ${name})
  else()
    add_test(NAME ${name} COMMAND bash ${file} $<TARGET_FILE:nsmc>)
  endif()
  set_tests_properties(${name} PROPERTIES LABELS ${area} SKIP_RETURN_CODE 77 TIMEOUT 1800
                       ENVIRONMENT NSM_CACHE_DIR=${NSM_TEST_CACHE})
  # The long tests start first, so that none is left running alone at the end.
  if(area STREQUAL examples OR name MATCHES "^(nvrtc|emulated_(parity|graphs|ops)|fusion|random_graphs|parity|selftest)_test$")
    set_tests_properties(${name} PROPERTIES COST 100)
  endif()
endforeach()
