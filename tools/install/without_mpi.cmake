# CPack runs this before it has dpkg-shlibdeps find the package's dependencies. Only a module links to MPI, and only
# mpirun makes nsmc load it. A library that shlibs.local lists with no package adds no dependency.
set(module ${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX}/lib/nsmc/nsmc-mpi.so)
if(EXISTS ${module})
  execute_process(COMMAND objdump -p ${module} OUTPUT_VARIABLE headers COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCH "NEEDED +(libmpi[a-z]*)\\.so\\.([0-9]+)" library "${headers}")
  file(WRITE ${CPACK_TEMPORARY_DIRECTORY}/debian/shlibs.local "${CMAKE_MATCH_1} ${CMAKE_MATCH_2}\n")
endif()
