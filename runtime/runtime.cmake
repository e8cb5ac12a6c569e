file(GLOB_RECURSE runtime_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.c)
# The functions of nsm.h and their two backends are built further down.
list(FILTER runtime_sources EXCLUDE REGEX "/runtime/embedding/(calls/|standalone/|engine_backend)")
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

nsm_embed(nsm_runtime EMBEDDED_STANDALONE runtime/nsm.h runtime/prediction/pace.h runtime/device/cpu/denormals.h
          runtime/bindings/nsm.f90 runtime/embedding/calls/* runtime/embedding/standalone/*)

# It takes from nsm_runtime only the files that it uses, and so needs no library for data formats. It cannot be
# unloaded, since GLib keeps pointers to its strings.
set(embedding ${CMAKE_CURRENT_LIST_DIR}/embedding)
file(GLOB call_sources CONFIGURE_DEPENDS ${embedding}/calls/*.c)
add_library(nsm SHARED ${call_sources} ${embedding}/engine_backend.c)
target_link_libraries(nsm PRIVATE nsm_runtime)
target_link_options(nsm PRIVATE LINKER:--exclude-libs,ALL,--as-needed,-z,nodelete)
set_target_properties(nsm PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0 PUBLIC_HEADER ${CMAKE_CURRENT_LIST_DIR}/nsm.h)
target_include_directories(nsm INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_LIST_DIR}>)

# Nothing links this. It is here for the compiler's warnings and the static analysis.
add_library(nsm_standalone OBJECT ${embedding}/standalone/table_backend.c)
