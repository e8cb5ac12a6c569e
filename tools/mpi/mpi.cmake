# MPI is a module of its own, which only a process that a launcher started loads. So one nsmc serves machines
# with and without it.
find_package(MPI COMPONENTS C)
if(MPI_C_FOUND)
  add_library(nsmc-mpi MODULE ${CMAKE_CURRENT_LIST_DIR}/mpi_cluster.c)
  set_target_properties(nsmc-mpi PROPERTIES PREFIX "")
  target_link_libraries(nsmc-mpi PRIVATE MPI::MPI_C)
  install(TARGETS nsmc-mpi LIBRARY DESTINATION lib/nsmc)
  add_dependencies(nsmc nsmc-mpi)
else()
  message(STATUS "No MPI: nsmc builds without it, and trains in one process")
endif()
