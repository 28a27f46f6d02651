find_package(benchmark QUIET)
if(NOT benchmark_FOUND)
  message(STATUS "Google Benchmark was not found, so there is no target 'benchmarks'")
  return()
endif()

find_package(Eigen3 REQUIRED NO_MODULE)

add_executable(kernel-rates kernel_rates.cpp)
target_link_libraries(kernel-rates PRIVATE manychain manychain_flags Eigen3::Eigen benchmark::benchmark)

add_executable(rate-server rate_server.cpp)
target_link_libraries(rate-server PRIVATE manychain manychain_flags Eigen3::Eigen)

add_executable(peak-flops peak_flops.cpp)
target_link_libraries(peak-flops PRIVATE manychain manychain_flags)
target_compile_options(peak-flops PRIVATE -march=native)
set_property(SOURCE peak_flops.cpp PROPERTY COMPILE_OPTIONS -ffp-contract=fast)

add_custom_target(benchmarks DEPENDS kernel-rates rate-server peak-flops program)
