# The GPU's doubles (see doubles/README.md), and nsm_test_gpu, through which this folder's tests select them.
find_path(NSM_CUDA_HEADERS cublasLt.h PATHS /usr/local/cuda/include ENV CUDA_HOME PATH_SUFFIXES include)
execute_process(COMMAND ${CMAKE_C_COMPILER} -x c++ -std=c++17 -fsyntax-only /dev/null
                RESULT_VARIABLE cxx_failure OUTPUT_QUIET ERROR_QUIET)

set(library "")
set(cache ${PROJECT_BINARY_DIR}/test-cache-emulated)
file(GLOB support_sources CONFIGURE_DEPENDS doubles/select.c doubles/support/*.c)
add_library(nsm_test_gpu STATIC ${support_sources})
target_link_libraries(nsm_test_gpu PUBLIC nsm_test_support)

if(NSM_CUDA_HEADERS AND NOT cxx_failure AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS doubles/*.c)
  list(REMOVE_ITEM sources ${support_sources})
  add_library(nsm_doubles SHARED ${sources} ${PROJECT_SOURCE_DIR}/compiler/ir/embedded.c)
  nsm_embed(nsm_doubles EMBEDDED_SHIM tests/cuda/doubles/shim/*)
  set_target_properties(nsm_doubles PROPERTIES C_VISIBILITY_PRESET hidden)
  set_source_files_properties(doubles/cublaslt/product.c PROPERTIES COMPILE_OPTIONS -O3) # to vectorise
  target_include_directories(nsm_doubles SYSTEM PRIVATE ${NSM_CUDA_HEADERS})
  target_compile_definitions(nsm_doubles PRIVATE HOST_COMPILER="${CMAKE_C_COMPILER}"
                                                 $<$<BOOL:${NSM_SANITIZE}>:NSM_SANITIZE>)
  # Kernels find the mathematical functions through this library, though it calls none itself.
  target_link_libraries(nsm_doubles PRIVATE PkgConfig::GLIB ${CMAKE_DL_LIBS} -Wl,--no-as-needed m)
  add_dependencies(nsm_test_gpu nsm_doubles)
  set(library ${CMAKE_CURRENT_BINARY_DIR}/libnsm_doubles.so)
  configure_file(doubles/on-doubles.sh.in ${PROJECT_BINARY_DIR}/on-doubles @ONLY)
else()
  message(STATUS "The emulated GPU tests will be skipped: they need CUDA's headers, a C++ compiler and x86-64")
endif()
target_compile_definitions(nsm_test_gpu PRIVATE DOUBLES_LIBRARY="${library}" DOUBLES_CACHE="${cache}")
