file(GLOB_RECURSE runtime_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.c)
add_library(nsm_runtime STATIC ${runtime_sources})
target_include_directories(nsm_runtime SYSTEM PUBLIC ${HDF5_INCLUDE_DIRS})
target_link_libraries(nsm_runtime PUBLIC nsm_compiler Threads::Threads ${CMAKE_DL_LIBS} ${HDF5_HL_LIBRARIES}
                                         ${HDF5_LIBRARIES})
