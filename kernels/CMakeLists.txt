# A module is one model built for one backend, as lib/manychain/MODEL-BACKEND.so.

# name:template:header
set(models
  probit:Probit:kernels/models/regression.hpp
  logit:Logit:kernels/models/regression.hpp
  potts:Potts:kernels/models/potts.hpp
  graph:FactorGraph:kernels/models/factor_graph.hpp
  gaussian:Gaussian:kernels/models/gaussian.hpp
  zip:CountTable:kernels/models/count_table.hpp)
set(MANYCHAIN_MODELS ${models} PARENT_SCOPE)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(MANYCHAIN_INSTRUCTION_SETS baseline avx2 avx512 CACHE STRING "The CPU backends to build")
  set(baseline_flags -march=x86-64-v2)
  set(avx2_flags -march=x86-64-v3)
  set(avx512_flags -march=x86-64-v4)
else()
  set(MANYCHAIN_INSTRUCTION_SETS baseline CACHE STRING "The CPU backends to build")
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
    set(baseline_flags -march=armv8-a+crypto) # Highway 1.0 asks for it; no such instruction is used
  endif()
endif()

find_path(HIGHWAY_INCLUDE_DIR hwy/highway.h REQUIRED)
add_custom_target(modules)

# Users' models and kernels are compiled against these headers, so they lie beside the modules.
set(module_directory ${CMAKE_INSTALL_LIBDIR}/manychain)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/lib/manychain/include)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/lib/manychain/include/kernels SYMBOLIC)
file(CREATE_LINK ${HIGHWAY_INCLUDE_DIR}/hwy ${PROJECT_BINARY_DIR}/lib/manychain/include/hwy SYMBOLIC)
install(DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} ${HIGHWAY_INCLUDE_DIR}/hwy DESTINATION ${module_directory}/include
  PATTERN CMakeLists.txt EXCLUDE PATTERN contrib EXCLUDE PATTERN tests EXCLUDE)

# The same lists as C++ initialisers, for the host to compile with.
list(TRANSFORM models REPLACE "(.*):(.*):(.*)" "{\"\\1\",{\"\\2\",\"\\3\"}}" OUTPUT_VARIABLE recipes)
list(JOIN recipes "," recipes)
foreach(set IN LISTS MANYCHAIN_INSTRUCTION_SETS)
  string(APPEND set_flags "{\"${set}\",\"${${set}_flags}\"},")
endforeach()
set(MANYCHAIN_MODEL_RECIPES "${recipes}" PARENT_SCOPE)
set(MANYCHAIN_INSTRUCTION_SET_FLAGS "${set_flags}" PARENT_SCOPE)

foreach(set IN LISTS MANYCHAIN_INSTRUCTION_SETS)
  add_library(simd_${set} INTERFACE)
  target_include_directories(simd_${set} SYSTEM INTERFACE ${HIGHWAY_INCLUDE_DIR})
  target_compile_definitions(simd_${set} INTERFACE HWY_COMPILE_ONLY_STATIC HWY_DISABLE_PCLMUL_AES)
  target_compile_options(simd_${set} INTERFACE ${${set}_flags} -Wno-psabi -Wno-ignored-attributes)

  add_library(kernel_flags_${set} INTERFACE)
  target_link_libraries(kernel_flags_${set} INTERFACE simd_${set})
  # Sanitized SIMD code is too slow for whole runs. The emulated modules check the same kernels.
  target_compile_options(kernel_flags_${set} INTERFACE -Wdouble-promotion "$<$<CONFIG:Sanitize>:-O2;-fno-sanitize=all>")
  if("${set}" IN_LIST MANYCHAIN_DRAFT)
    target_compile_options(kernel_flags_${set} INTERFACE -O1)
  else()
    target_compile_definitions(kernel_flags_${set} INTERFACE MANYCHAIN_FORCE_INLINE)
    target_compile_options(kernel_flags_${set} INTERFACE "$<$<CONFIG:Release>:-O2>")
  endif()
endforeach()

# Hidden symbols keep one instruction set's copy of a template from serving another's.
function(manychain_add_shared_object name source)
  add_library(${name} MODULE ${source})
  target_link_libraries(${name} PRIVATE manychain_flags Threads::Threads ${ARGN})
  target_link_options(${name} PRIVATE LINKER:-Bsymbolic LINKER:--exclude-libs,ALL)
  set_target_properties(${name} PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/manychain
    CXX_VISIBILITY_PRESET hidden CUDA_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON UNITY_BUILD OFF)
endfunction()

function(manychain_add_modules collection models backend source)
  foreach(model IN LISTS models)
    string(REPLACE ":" ";" parts ${model})
    list(POP_FRONT parts name template header)
    manychain_add_shared_object(${name}-${backend} ${source} ${ARGN})
    target_compile_definitions(${name}-${backend} PRIVATE
      MANYCHAIN_MODEL=${template} MANYCHAIN_MODEL_HEADER=<${header}>)
    add_dependencies(${collection} ${name}-${backend})
    if(collection STREQUAL "modules")
      install(TARGETS ${name}-${backend} DESTINATION ${module_directory})
    endif()
  endforeach()
endfunction()

if(MANYCHAIN_HAS_CUDA)
  # CMake links the static runtime by default, which lets the program start with no driver.
  add_library(cuda_flags INTERFACE)
  target_compile_options(cuda_flags INTERFACE --expt-relaxed-constexpr -fmad=false ${MANYCHAIN_CUDA_TARGET_FLAGS})
  add_library(no_spills INTERFACE)
  if(MANYCHAIN_STRICT)
    target_compile_options(cuda_flags INTERFACE -Werror=all-warnings)
    target_compile_options(no_spills INTERFACE -Xptxas=-warn-spills,-warn-lmem-usage,-Werror)
  endif()
  add_library(cuda_draft INTERFACE)
  set(optimization no_spills)
  if("cuda" IN_LIST MANYCHAIN_DRAFT)
    target_compile_options(cuda_draft INTERFACE --Ofast-compile=max -Xcompiler=-O0)
    set(optimization cuda_draft)
  endif()
  manychain_add_modules(modules "${models}" cuda launch/cuda_module.cu cuda_flags ${optimization})
  manychain_add_shared_object(runtime-cuda launch/cuda_runtime.cu cuda_flags cuda_draft)
  add_dependencies(modules runtime-cuda)
  install(TARGETS runtime-cuda DESTINATION ${module_directory})
endif()

foreach(set IN LISTS MANYCHAIN_INSTRUCTION_SETS)
  manychain_add_modules(modules "${models}" ${set} launch/cpu_module.cpp kernel_flags_${set})
endforeach()
