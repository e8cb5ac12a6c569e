file(GLOB_RECURSE runtime_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.c)
add_library(nsm_runtime STATIC ${runtime_sources})
target_include_directories(nsm_runtime SYSTEM PUBLIC ${HDF5_INCLUDE_DIRS})
target_link_libraries(nsm_runtime PUBLIC nsm_compiler Threads::Threads ${CMAKE_DL_LIBS} ${HDF5_HL_LIBRARIES}
                                         ${HDF5_LIBRARIES})

pkg_check_modules(MATIO REQUIRED IMPORTED_TARGET matio)
pkg_check_modules(LZF REQUIRED IMPORTED_TARGET liblzf)
pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET zlib)
# KISS FFT is under the BSD licence. Debian builds it in single precision.
pkg_check_modules(KISSFFT REQUIRED IMPORTED_TARGET kissfft-float)
target_link_libraries(nsm_runtime PRIVATE PkgConfig::MATIO PkgConfig::LZF PkgConfig::ZLIB PkgConfig::KISSFFT)

# Not linked: it is loaded by this name when a classic NetCDF file is opened.
pkg_check_modules(NETCDF REQUIRED IMPORTED_TARGET netcdf)
list(GET NETCDF_LINK_LIBRARIES 0 netcdf_link)
file(REAL_PATH ${netcdf_link} netcdf_file)
cmake_path(GET netcdf_file FILENAME netcdf_name)
string(REGEX REPLACE "(\\.so\\.[0-9]+).*" "\\1" netcdf_name ${netcdf_name})
set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/data/containers/netcdf_format.c PROPERTIES
                            COMPILE_DEFINITIONS NSM_NETCDF_LIBRARY="${netcdf_name}"
                            INCLUDE_DIRECTORIES "${NETCDF_INCLUDE_DIRS}")

# Nothing is linked or included from the toolkit; this only tells the user what to expect.
find_library(NSM_NVRTC_LIBRARY nvrtc PATHS /usr/local/cuda/lib64)
if(NOT NSM_NVRTC_LIBRARY)
  message(STATUS "No CUDA toolkit: nsmc builds whole without it, and looks for the driver and NVRTC when it runs")
endif()
