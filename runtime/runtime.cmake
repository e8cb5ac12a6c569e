file(GLOB_RECURSE runtime_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.c)
add_library(nsm_runtime STATIC ${runtime_sources})
target_include_directories(nsm_runtime SYSTEM PUBLIC ${HDF5_INCLUDE_DIRS})
target_link_libraries(nsm_runtime PUBLIC nsm_compiler Threads::Threads ${CMAKE_DL_LIBS} ${HDF5_HL_LIBRARIES}
                                         ${HDF5_LIBRARIES})

# Nothing is linked or included from the toolkit; this only tells the user what to expect.
find_library(NSM_NVRTC_LIBRARY nvrtc PATHS /usr/local/cuda/lib64)
if(NOT NSM_NVRTC_LIBRARY)
  message(STATUS "No CUDA toolkit: nsmc builds whole without it, and looks for the driver and NVRTC when it runs")
endif()
