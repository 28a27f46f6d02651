find_package(GTest QUIET)
if(NOT GTest_FOUND)
  message(STATUS "GoogleTest was not found, so there is no target 'tests'")
  return()
endif()
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(Boost REQUIRED CONFIG COMPONENTS context)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

# The CUDA toolkit's headers serve the host too: Thrust has a CPU system, and cuRAND's Philox is inline.
find_package(CUDAToolkit QUIET)
add_library(toolkit_headers INTERFACE)
if(CUDAToolkit_FOUND)
  list(GET CUDAToolkit_INCLUDE_DIRS 0 toolkit)
  target_include_directories(toolkit_headers SYSTEM INTERFACE ${toolkit} ${toolkit}/cccl)
  target_compile_definitions(toolkit_headers INTERFACE MANYCHAIN_HAS_TOOLKIT THRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_CPP)
endif()

set(probe probe:Probe:tests/support/probe.hpp)
add_custom_target(test-modules)
add_custom_target(emulated-modules)
add_dependencies(test-modules emulated-modules)
add_library(emulated_flags INTERFACE)
target_compile_options(emulated_flags INTERFACE -O1)
target_link_libraries(emulated_flags INTERFACE Eigen3::Eigen Boost::context)
manychain_add_modules(emulated-modules "${MANYCHAIN_MODELS};${probe}" emulated support/emulated_module.cpp emulated_flags)
foreach(set IN LISTS MANYCHAIN_INSTRUCTION_SETS)
  manychain_add_modules(test-modules ${probe} ${set} ../kernels/launch/cpu_module.cpp kernel_flags_${set})
endforeach()
manychain_add_modules(test-modules
  "raised:RaisedLogit:tests/support/raised_logit.hpp;broken:BrokenGaussian:tests/support/broken_gaussian.hpp" baseline
  ../kernels/launch/cpu_module.cpp kernel_flags_baseline)
if(MANYCHAIN_HAS_CUDA)
  manychain_add_modules(test-modules ${probe} cuda ../kernels/launch/cuda_module.cu cuda_flags cuda_draft)

  # A draft build's modules spill registers, so this target optimizes the hot kernels alone, for an H100.
  add_custom_target(hot-kernels)
  set(hot_models LogitHmc ProbitHmc ProbitGibbs PottsGibbs GraphGibbs)
  list(TRANSFORM hot_models REPLACE "(.+)" "\\1:\\1:tests/support/hot_kernels.hpp")
  manychain_add_modules(hot-kernels "${hot_models}" cuda ../kernels/launch/cuda_module.cu cuda_flags no_spills)
  get_target_property(hot_modules hot-kernels MANUALLY_ADDED_DEPENDENCIES)
  set_target_properties(${hot_modules} PROPERTIES CUDA_ARCHITECTURES 90-real COMPILE_OPTIONS -Xcompiler=-O0)
endif()

manychain_add_shared_object(runtime-stub "support/stub_runtime.cpp;../host/runtime/host_runtime.cpp")
add_dependencies(test-modules runtime-stub)

# A user's model, built ahead for the backends that the program would not compile it for.
add_library(own_flags INTERFACE)
target_include_directories(own_flags INTERFACE ${PROJECT_SOURCE_DIR}/kernels/include)
target_compile_definitions(own_flags INTERFACE
  MANYCHAIN_USER_MODEL=<tests/support/every_constraint.hpp> MANYCHAIN_USER_DOUBLE_ONLY=false)
set(own own:UserModel:kernels/compiler/user_model.hpp)
manychain_add_modules(test-modules ${own} baseline support/own_module.cpp kernel_flags_baseline own_flags)
manychain_add_modules(emulated-modules ${own} emulated support/emulated_module.cpp emulated_flags own_flags)
if(MANYCHAIN_HAS_CUDA)
  manychain_add_modules(test-modules ${own} cuda ../kernels/launch/cuda_module.cu cuda_flags cuda_draft own_flags)
endif()

# Never linked, but listed so that clang-tidy sees the examples.
add_library(examples OBJECT ../examples/library/dose_response.cpp support/example_headers.cpp)
set_target_properties(examples PROPERTIES UNITY_BUILD OFF)
target_link_libraries(examples PRIVATE manychain manychain_flags own_flags Eigen3::Eigen)

add_library(test_support STATIC support/backends.cpp support/counting_runtime.cpp support/discrete_cases.cpp
  support/examples.cpp support/planted.cpp support/runs.cpp support/sampler_checks.cpp support/thrust_runtime.cpp)
target_link_libraries(test_support PUBLIC
  manychain manychain_flags toolkit_headers Eigen3::Eigen fmt::fmt GTest::gtest_main GTest::gmock)
target_compile_options(test_support PRIVATE -O1)
add_dependencies(test_support modules test-modules)

# What every backend must do, a GPU included.
file(GLOB sources CONFIGURE_DEPENDS conformance/*.cpp)
add_executable(conformance-tests ${sources})
target_link_libraries(conformance-tests PRIVATE test_support)
target_compile_options(conformance-tests PRIVATE -O1)

file(GLOB sources CONFIGURE_DEPENDS host/*.cpp)
add_executable(host-tests ${sources} fuzz/readers.cpp)
set_target_properties(host-tests PROPERTIES UNITY_BUILD_BATCH_SIZE 26)
# The work of these tests is in the library, and optimising them takes longer than it saves.
target_compile_options(host-tests PRIVATE -O0)
target_link_libraries(host-tests PRIVATE test_support nlohmann_json::nlohmann_json)
target_include_directories(host-tests PRIVATE ${PROJECT_SOURCE_DIR}/kernels/include)
target_compile_definitions(host-tests PRIVATE MANYCHAIN_PROGRAM="$<TARGET_FILE:program>"
  MANYCHAIN_EXAMPLES="${PROJECT_SOURCE_DIR}/examples" MANYCHAIN_NVCC="$<$<BOOL:${MANYCHAIN_HAS_CUDA}>:${CMAKE_CUDA_COMPILER}>"
  MANYCHAIN_CMAKE="${CMAKE_COMMAND}" $<$<TARGET_EXISTS:manychain-mpi>:MANYCHAIN_HAS_MPI>)
add_dependencies(host-tests ${MANYCHAIN_PROGRAMS})

# Never linked here, but listed so that clang-tidy sees it.
add_library(fuzz-target OBJECT fuzz/target.cpp)
target_link_libraries(fuzz-target PRIVATE manychain_flags)
target_compile_definitions(fuzz-target PRIVATE MANYCHAIN_FUZZED=read_as_csv MANYCHAIN_SEEDS=csv_seeds)

add_custom_target(tests DEPENDS conformance-tests host-tests)
add_test(NAME conformance COMMAND conformance-tests --gtest_brief=1)
add_test(NAME host COMMAND host-tests --gtest_brief=1)

# So that ctest works after a plain build, which leaves the tests out.
add_test(NAME build COMMAND ${CMAKE_COMMAND} --build ${PROJECT_BINARY_DIR} --target tests)
set_tests_properties(build PROPERTIES FIXTURES_SETUP built)
set_tests_properties(conformance host PROPERTIES FIXTURES_REQUIRED built)

# Their threads spin briefly before they sleep, which wastes time on a shared core.
set_tests_properties(conformance host PROPERTIES PROCESSORS 2)
