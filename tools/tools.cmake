include(${CMAKE_CURRENT_LIST_DIR}/generators/generators.cmake)

file(GLOB command_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/nsmc/*.c)
add_executable(nsmc ${command_sources})
target_link_libraries(nsmc PRIVATE nsm_generators)
