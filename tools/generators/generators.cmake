file(GLOB generator_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.c)
add_library(nsm_generators STATIC ${generator_sources})
target_link_libraries(nsm_generators PUBLIC nsm_runtime PRIVATE PkgConfig::KISSFFT)
# Only -O3 vectorises loops of unknown length. It also keeps the solvers' tests short under the sanitizers.
list(FILTER generator_sources INCLUDE REGEX "(_solver|/spectral)\\.c$")
set_source_files_properties(${generator_sources} PROPERTIES
                            COMPILE_OPTIONS "-O3;-fno-math-errno;-fno-trapping-math")
