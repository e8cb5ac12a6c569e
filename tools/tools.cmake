include(${CMAKE_CURRENT_LIST_DIR}/generators/generators.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/report/report.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/viewer/viewer.cmake)

# A library, so that tests can open an example as the command does.
file(GLOB command_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/nsmc/*.c)
list(FILTER command_sources EXCLUDE REGEX "/main\\.c$")
add_library(nsm_commands STATIC ${command_sources})
target_link_libraries(nsm_commands PUBLIC nsm_generators nsm_report nsm_viewer)
add_executable(nsmc ${CMAKE_CURRENT_LIST_DIR}/nsmc/main.c)
target_link_libraries(nsmc PRIVATE nsm_commands)

add_library(call_benchmark MODULE EXCLUDE_FROM_ALL ${CMAKE_CURRENT_LIST_DIR}/call_benchmark/loops.c)
target_link_libraries(call_benchmark PRIVATE nsm_runtime)

# Nothing links this. It has the example compiled with the project's warnings, and analysed.
add_library(embedding_example OBJECT examples/embedding/rollout.c)
target_link_libraries(embedding_example PRIVATE nsm)

include(${CMAKE_CURRENT_LIST_DIR}/install/install.cmake)
