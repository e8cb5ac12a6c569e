# The fuzz targets, as a project of their own because they need clang: tools/fuzz.sh builds and runs them.
# Only the code that they aim at is compiled again, with the sanitizers. The rest comes from the ordinary build.
cmake_minimum_required(VERSION 3.20)
file(REAL_PATH ${CMAKE_CURRENT_LIST_DIR}/../.. root)
load_cache(${root}/build READ_WITH_PREFIX plain_ CMAKE_PROJECT_VERSION)
project(nsmc_fuzz LANGUAGES C)

find_package(PkgConfig REQUIRED)
find_package(HDF5 REQUIRED COMPONENTS C HL)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET glib-2.0 jansson matio liblzf zlib)

set(CMAKE_C_STANDARD 11)
include_directories(${root} ${root}/build ${HDF5_INCLUDE_DIRS})
# The arena asks for GCC's sign of ASan, which clang does not give.
add_compile_definitions(_GNU_SOURCE NSM_VERSION="${plain_CMAKE_PROJECT_VERSION}" NSM_FUZZING __SANITIZE_ADDRESS__)
add_compile_options(-O1 -gline-tables-only -fsanitize=address,undefined)
add_link_options(-fsanitize=address,undefined,fuzzer)

file(GLOB_RECURSE aimed_at CONFIGURE_DEPENDS ${root}/compiler/*.c ${root}/grammar/*.c ${root}/ops/*.c
     ${root}/runtime/files/*.c)
add_library(aimed_at OBJECT ${aimed_at} ${root}/build/grammar/lexer.c ${root}/build/grammar/parser.c
            ${root}/runtime/data/layout.c ${root}/runtime/data/request.c ${root}/runtime/training/checkpoint.c)
# Tracing each comparison would halve the pace, and the mutators know the numbers that matter.
target_compile_options(aimed_at PRIVATE -fsanitize=fuzzer-no-link -fno-sanitize-coverage=trace-cmp)
target_link_libraries(aimed_at PUBLIC PkgConfig::LIBRARIES)

foreach(name source model)
  add_executable(${name}_fuzzer ${name}_fuzzer.c exercise.c mutation.c)
  target_link_libraries(${name}_fuzzer PRIVATE aimed_at
                        ${root}/build/libnsm_runtime.a ${root}/build/libnsm_compiler.a ${HDF5_HL_LIBRARIES}
                        ${HDF5_LIBRARIES} m)
endforeach()
