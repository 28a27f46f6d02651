# Sets MANYCHAIN_HAS_CUDA, and turns the language on if it is true.
include(CheckLanguage)

set(MANYCHAIN_HAS_CUDA OFF)
set(oldest_cuda 13.0)
if(MANYCHAIN_CUDA STREQUAL "AUTO")
  find_package(CUDAToolkit ${oldest_cuda} QUIET)
elseif(MANYCHAIN_CUDA)
  find_package(CUDAToolkit ${oldest_cuda} REQUIRED)
endif()

if(MANYCHAIN_CUDA AND CUDAToolkit_FOUND)
  # 8.9 runs the code of 8.6, and later cards compile the PTX of 9.0.
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 86-real 90 CACHE STRING "The GPUs to build for")
  endif()
  if(NOT DEFINED CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
    set(ENV{CUDACXX} ${CUDAToolkit_NVCC_EXECUTABLE})
  endif()
  check_language(CUDA)
  if(CMAKE_CUDA_COMPILER OR NOT MANYCHAIN_CUDA STREQUAL "AUTO")
    enable_language(CUDA)
    set(MANYCHAIN_HAS_CUDA ON)
    set(CMAKE_CUDA_STANDARD 20) # nvcc 13.0 has no later one
  endif()
endif()

if(NOT MANYCHAIN_HAS_CUDA)
  message(STATUS "Building for the CPU alone; the GPU modules need nvcc ${oldest_cuda} or later, "
    "and before 13.4 a g++ up to 15 in NVCC_CCBIN")
endif()
