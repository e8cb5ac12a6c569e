# What `cmake --install` and `cpack` take. Nothing installed names the prefix, so the tree can be moved.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set(templates ${CMAKE_CURRENT_LIST_DIR})
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/nsm)
set(own_data ${CMAKE_INSTALL_DATADIR}/nsmc)

# For libraries that were found outside the loader's own folders.
set_target_properties(nsmc nsm PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS nsmc nsm EXPORT nsmTargets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES runtime/bindings/nsm.f90 TYPE INCLUDE)
install(DIRECTORY models examples runtime/bindings/python DESTINATION ${own_data}
        PATTERN __pycache__ EXCLUDE PATTERN *.h5 EXCLUDE)
install(DIRECTORY tools/editors/vim/ DESTINATION ${CMAKE_INSTALL_DATADIR}/vim/vimfiles/pack/nsmc/start/nsm)
install(DIRECTORY tools/editors/vscode DESTINATION ${own_data})
install(DIRECTORY docs TYPE DOC)
install(FILES README.md CHANGELOG.md LICENSE TYPE DOC)

add_custom_command(OUTPUT nsmc.1 COMMAND bash ${templates}/manual.sh $<TARGET_FILE:nsmc> nsmc.1
                   DEPENDS nsmc ${templates}/manual.sh VERBATIM)
add_custom_target(manual ALL DEPENDS nsmc.1)
install(FILES ${PROJECT_BINARY_DIR}/nsmc.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${templates}/completion.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
        RENAME nsmc)

file(RELATIVE_PATH pkgconfig_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(${templates}/nsm.pc.in install/nsm.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/install/nsm.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

install(EXPORT nsmTargets NAMESPACE nsm:: DESTINATION ${package_folder})
configure_package_config_file(${templates}/nsmConfig.cmake.in install/nsmConfig.cmake
                              INSTALL_DESTINATION ${package_folder} PATH_VARS CMAKE_INSTALL_INCLUDEDIR)
write_basic_package_version_file(install/nsmConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/install/nsmConfig.cmake ${PROJECT_BINARY_DIR}/install/nsmConfigVersion.cmake
        DESTINATION ${package_folder})

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The nsmc contributors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "compiler and runtime for neural surrogates of PDEs")
set(CPACK_PACKAGE_DESCRIPTION "The command nsmc trains a model, and libnsm calls it from C, Fortran and Python.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
# No link shows these: kernels are compiled when they are first needed, NetCDF is loaded then, and the viewer runs dot.
string(REPLACE ".so." "" netcdf_package ${netcdf_name})
set(CPACK_DEBIAN_PACKAGE_DEPENDS "gcc | clang, libc6-dev")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "${netcdf_package}, graphviz")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS openmpi-bin)
set(CPACK_PRE_BUILD_SCRIPTS ${templates}/without_mpi.cmake)
include(CPack)
