cmake_minimum_required(VERSION 4.4)
project(manychain VERSION 0.1.0 LANGUAGES CXX)

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "manychain needs GCC 16, and ${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_VERSION}; name another in CXX")
endif()

set(MANYCHAIN_CUDA AUTO CACHE STRING "Build the CUDA modules: ON, OFF, or AUTO if nvcc is found")
option(MANYCHAIN_TESTS "Define the tests, which the target 'tests' builds" ON)
option(MANYCHAIN_BENCHMARKS "Define the benchmarks, which the target 'benchmarks' builds" ON)
set(MANYCHAIN_DRAFT "" CACHE STRING "Parts to compile quickly into slower code: host, or any backend")
option(MANYCHAIN_STRICT "Treat warnings and spilled GPU registers as errors" OFF)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

include(GNUInstallDirs)
include(cmake/cuda.cmake)
find_package(Threads REQUIRED)

# Multiply-adds are written out. If the compiler fused others, two inlined copies of one function could
# round differently, and results would depend on where a launch ends.
add_library(manychain_flags INTERFACE)
target_include_directories(manychain_flags INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_options(manychain_flags INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off;-fno-math-errno;-Wall;-Wextra;-Wno-missing-field-initializers>"
  "$<$<AND:$<COMPILE_LANGUAGE:CXX>,$<BOOL:${MANYCHAIN_STRICT}>>:-Werror>")

# With CMAKE_UNITY_BUILD, as make and pip build, each set of directories is compiled as one file.
function(manychain_compile_together target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  foreach(directories IN LISTS ARGN)
    get_target_property(sources ${target} SOURCES)
    list(FILTER sources INCLUDE REGEX "^(${directories})/")
    string(MAKE_C_IDENTIFIER ${directories} group)
    set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

add_subdirectory(kernels)
add_subdirectory(host)
include(cmake/package.cmake)
if(SKBUILD)
  include(cmake/python.cmake)
endif()
if(MANYCHAIN_TESTS)
  enable_testing()
  add_subdirectory(tests EXCLUDE_FROM_ALL)
endif()
if(MANYCHAIN_BENCHMARKS)
  add_subdirectory(bench EXCLUDE_FROM_ALL)
endif()
