# Builds the programs in C and Fortran against an installed nsmc.
#
#   cmake -S examples/embedding -B out/rollout -DCMAKE_PREFIX_PATH=PREFIX && cmake --build out/rollout
cmake_minimum_required(VERSION 3.20)
project(rollout LANGUAGES C Fortran)

find_package(nsm 0.1 REQUIRED)

add_executable(rollout_c rollout.c)
target_link_libraries(rollout_c PRIVATE nsm::nsm m)

add_executable(rollout_fortran rollout.f90 ${nsm_FORTRAN_SOURCE})
target_link_libraries(rollout_fortran PRIVATE nsm::nsm)
