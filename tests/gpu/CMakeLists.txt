imgfilt_add_tests(cuda_tests cuda device_test.cpp)
target_link_libraries(cuda_tests PRIVATE imgfilt_conformance)

add_executable(gpu_race ${on_request} race.cpp cub_rival.cu npp_rival.cpp)
target_link_libraries(gpu_race PRIVATE imgfilt_test_support CUDA::cudart_static)
imgfilt_use_cuda(gpu_race)

set(npp_hints HINTS ${NPP_ROOT} ${CUDAToolkit_LIBRARY_DIR}/..)
find_path(NPP_INCLUDE_DIR nppi.h ${npp_hints} PATH_SUFFIXES include)
find_library(NPP_CORE nppc_static ${npp_hints} PATH_SUFFIXES lib lib64)
if(NPP_INCLUDE_DIR AND NPP_CORE)
  cmake_path(GET NPP_CORE PARENT_PATH npp)
  target_compile_definitions(gpu_race PRIVATE IMGFILT_HAS_NPP)
  target_include_directories(gpu_race SYSTEM PRIVATE ${NPP_INCLUDE_DIR})
  target_link_libraries(gpu_race PRIVATE ${npp}/libnppif_static.a ${npp}/libnppig_static.a ${npp}/libnppim_static.a
                                         ${NPP_CORE} CUDA::culibos CUDA::cudart_static)
endif()
