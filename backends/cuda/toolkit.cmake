# Looks for the CUDA Toolkit, and sets IMGFILT_HAS_CUDA.

option(IMGFILT_CUDA "Build the CUDA backend if the Toolkit is there" ON)
set(IMGFILT_HAS_CUDA OFF)
if(NOT IMGFILT_CUDA)
  return()
endif()
find_package(CUDAToolkit 12 QUIET)
if(NOT CUDAToolkit_FOUND OR NOT CUDAToolkit_NVCC_EXECUTABLE)
  message(STATUS "No CUDA Toolkit 12 or later: building without the cuda backend")
  return()
endif()

set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE} CACHE FILEPATH "nvcc")
set(CMAKE_CUDA_ARCHITECTURES 75)
enable_language(CUDA)
set(IMGFILT_HAS_CUDA ON)
# CMake knows this flag only from 3.25.2 on.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA_STANDARD 20)

# Machine code runs on its whole generation.
execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --list-gpu-code OUTPUT_VARIABLE known_gpus)
string(REGEX MATCHALL "sm_(75|80|90|100|120)\n" default_gpus "${known_gpus}")
string(REPLACE "\n" "" default_gpus "${default_gpus}")
set(IMGFILT_GPUS all CACHE STRING "The GPUs to build machine code for, as sm_90, or all, or native")
if(IMGFILT_GPUS STREQUAL all)
  set(IMGFILT_GPUS ${default_gpus})
endif()

# Each generation adds a minute to the build. With no GPU, native is the PTX of the oldest, which the driver compiles
# for any card.
if(IMGFILT_GPUS STREQUAL native)
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader OUTPUT_VARIABLE cards ERROR_QUIET)
  string(REGEX MATCHALL "[0-9]+\\.[0-9]\n" cards "${cards}")
  list(FILTER cards EXCLUDE REGEX "^([0-6]\\.|7\\.[0-4])")
  list(TRANSFORM cards REPLACE "([0-9]+).*" "sm_\\10")
  list(TRANSFORM cards REPLACE sm_70 sm_75)
  list(REMOVE_DUPLICATES cards)
  if(NOT cards)
    set(cards compute_75)
  endif()
  set(IMGFILT_GPUS ${cards})
endif()

# imgfilt_use_cuda(TARGET [NVCC_FLAG...])
function(imgfilt_use_cuda target)
  # --fmad=false: a fused multiply-add would round differently from the CPU.
  # 554 says that a band of constant bytes never needs its conversion to one, which is so by design.
  set(flags --expt-relaxed-constexpr --fmad=false -diag-suppress=554 -Xfatbin=-compress-all ${ARGN})
  # Each generation is made from PTX of its own, since older PTX cannot name its new instructions. The driver
  # compiles the last one's for later cards.
  string(REPLACE "," ";" gpus "${IMGFILT_GPUS}")
  list(SORT gpus COMPARE NATURAL)
  foreach(gpu ${gpus})
    string(REPLACE sm_ compute_ ptx ${gpu})
    list(APPEND flags --generate-code=arch=${ptx},code=${gpu})
  endforeach()
  list(APPEND flags --generate-code=arch=${ptx},code=${ptx})
  if(IMGFILT_WERROR)
    list(APPEND flags -Werror=all-warnings)
  endif()
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:${flags}>")
  set_target_properties(${target} PROPERTIES CUDA_ARCHITECTURES OFF CUDA_RUNTIME_LIBRARY Static)
endfunction()
