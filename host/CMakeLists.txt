find_package(Eigen3 REQUIRED NO_MODULE)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(CLI11 REQUIRED)
find_path(BOOST_MATH_INCLUDE_DIR boost/math/distributions/students_t.hpp REQUIRED)
find_path(CSV_INCLUDE_DIR csv.h REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)
find_path(UTF8PROC_INCLUDE_DIR utf8proc.h REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_library(UTF8PROC_LIBRARY utf8proc REQUIRED)
find_path(MINIZIP_INCLUDE_DIR minizip/zip.h REQUIRED)
find_library(MINIZIP_LIBRARY minizip REQUIRED)

# The layers below the front ends, lowest first. tools/check_layers.py holds the order.
set(layers core io runtime compiler inference em models samplers diagnostics exact driver simulate claims output api)
list(TRANSFORM layers APPEND /*.cpp OUTPUT_VARIABLE patterns)
file(GLOB sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS ${patterns})
add_library(manychain SHARED ${sources})
target_include_directories(manychain PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(manychain PUBLIC cxx_std_23)
manychain_compile_together(manychain
  "core|runtime|compiler|inference" io "em|models" "samplers|diagnostics" "exact|simulate|claims" "driver|api" output)
target_compile_definitions(manychain PRIVATE
  "MANYCHAIN_MODEL_RECIPES=${MANYCHAIN_MODEL_RECIPES}" "MANYCHAIN_INSTRUCTION_SET_FLAGS=${MANYCHAIN_INSTRUCTION_SET_FLAGS}")
target_include_directories(manychain SYSTEM PRIVATE ${BOOST_MATH_INCLUDE_DIR} ${CSV_INCLUDE_DIR} ${UTF8PROC_INCLUDE_DIR}
  ${XXHASH_INCLUDE_DIR} ${MINIZIP_INCLUDE_DIR})
target_link_libraries(manychain PRIVATE
  manychain_flags Eigen3::Eigen fmt::fmt nlohmann_json::nlohmann_json ${CSV_LIBRARY} ${UTF8PROC_LIBRARY}
  ${MINIZIP_LIBRARY} ${CMAKE_DL_LIBS})
target_link_options(manychain PRIVATE LINKER:-Bsymbolic-functions)
target_compile_options(manychain PRIVATE -fno-semantic-interposition "$<$<CONFIG:Release>:-O2>")
if("host" IN_LIST MANYCHAIN_DRAFT)
  target_compile_options(manychain PRIVATE -O1)
endif()

# The command line, which both programs share.
file(GLOB sources CONFIGURE_DEPENDS cli/*.cpp)
list(FILTER sources EXCLUDE REGEX "/main.cpp$")
add_library(front STATIC ${sources})
set_target_properties(front PROPERTIES CXX_VISIBILITY_PRESET hidden)
target_compile_definitions(front PUBLIC MANYCHAIN_VERSION="${PROJECT_VERSION}")
target_compile_options(front PUBLIC "$<$<CONFIG:Release>:-O1>")
target_link_libraries(front PUBLIC manychain manychain_flags PRIVATE fmt::fmt CLI11::CLI11)

add_executable(program cli/main.cpp)
set_target_properties(program PROPERTIES OUTPUT_NAME manychain)
target_link_libraries(program PRIVATE front)
add_dependencies(program modules)
set(MANYCHAIN_PROGRAMS program PARENT_SCOPE)

set(MPI_CXX_SKIP_MPICXX ON)
if(NOT SKBUILD)
  find_package(MPI COMPONENTS CXX)
endif()
if(MPI_CXX_FOUND)
  add_executable(manychain-mpi mpi/main.cpp mpi/mpi_ranks.cpp)
  target_link_libraries(manychain-mpi PRIVATE front Eigen3::Eigen MPI::MPI_CXX)
  add_dependencies(manychain-mpi modules)
  set(MANYCHAIN_PROGRAMS program manychain-mpi PARENT_SCOPE)
endif()
