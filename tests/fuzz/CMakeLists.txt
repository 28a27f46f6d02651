# A project of its own, since libFuzzer needs clang. `make fuzz` builds and runs it.
cmake_minimum_required(VERSION 4.4)
project(manychain-fuzz LANGUAGES CXX)
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(fmt REQUIRED)

set(root ${PROJECT_SOURCE_DIR}/../..)
file(GLOB readers ${root}/host/core/*.cpp ${root}/host/io/*.cpp)
add_library(readers STATIC readers.cpp ${readers}
  ${root}/host/inference/clique_tree.cpp ${root}/host/inference/tree_inference.cpp)
target_include_directories(readers PUBLIC ${root} ${root}/host/include)
target_compile_definitions(readers PUBLIC _GLIBCXX_ASSERTIONS)
target_compile_options(readers PUBLIC -O1 -g1 -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)
target_link_libraries(readers PUBLIC Eigen3::Eigen fmt::fmt csv utf8proc -fsanitize=fuzzer,address,undefined)

foreach(format csv uai)
  add_executable(fuzz-${format} target.cpp)
  target_compile_definitions(fuzz-${format} PRIVATE MANYCHAIN_FUZZED=read_as_${format} MANYCHAIN_SEEDS=${format}_seeds)
  target_link_libraries(fuzz-${format} PRIVATE readers)
endforeach()
