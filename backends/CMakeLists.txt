# The sanitized tests replace the files of tbb/, so those must be an object of their own.
imgfilt_add_library(imgfilt_backends comparison.cpp engine.cpp gpu_trial.cpp registry.cpp scalar/*.cpp tbb/*.cpp
                    tbb/compiler/*.cpp APART "/tbb/[a-z_]*.cpp")
target_sources(imgfilt_backends PRIVATE ${imgfilt_vector_kernels})
target_link_libraries(imgfilt_backends PUBLIC imgfilt_core TBB::tbb imgfilt_highway)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  target_include_directories(imgfilt_backends SYSTEM PRIVATE ${XBYAK_INCLUDE_DIR})
endif()
# See core/base/vectors/targets.h.
target_compile_options(imgfilt_backends PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-fno-strict-aliasing>)

# With this pass, GCC holds a sum twice, as two vector types, and then spills it where there are 16 registers.
# Nothing here traps, and only when it knows that does a compiler vectorise a choice between two floats.
set_source_files_properties(
  ${imgfilt_vector_kernels}
  PROPERTIES COMPILE_OPTIONS "$<$<CXX_COMPILER_ID:GNU>:-fno-tree-pre>;-fno-trapping-math;${imgfilt_vector_options}"
             COMPILE_DEFINITIONS IMGFILT_UNUSED_TARGETS=${imgfilt_unused_filter_targets})
target_compile_definitions(imgfilt_backends PRIVATE ${imgfilt_needed_target})

if(NOT IMGFILT_HAS_CUDA)
  # Added last, it stays an object of its own, whose place the emulated backend can take in the tests.
  target_sources(imgfilt_backends PRIVATE without_cuda.cpp)
  return()
endif()

# Built apart, so that the slow CPU kernels have the same flags with and without the Toolkit.
file(GLOB_RECURSE cuda_sources CONFIGURE_DEPENDS cuda/*.cpp)
add_library(imgfilt_cuda OBJECT ${cuda_sources} ${imgfilt_cuda_kernels})
imgfilt_unite(imgfilt_cuda)
target_link_libraries(imgfilt_cuda PRIVATE imgfilt_core CUDA::cudart_static)
imgfilt_use_cuda(imgfilt_cuda -Xptxas=--warn-on-spills,--warn-on-local-memory-usage)
target_sources(imgfilt_backends PRIVATE $<TARGET_OBJECTS:imgfilt_cuda>)
# By its file, since the target would bring its include path along.
target_link_libraries(imgfilt_backends PRIVATE $<TARGET_FILE:CUDA::cudart_static> pthread rt ${CMAKE_DL_LIBS})
set_target_properties(imgfilt_backends PROPERTIES CUDA_ARCHITECTURES OFF CUDA_RUNTIME_LIBRARY Static)
if(IMGFILT_TESTS)
  # A test reads the PTX.
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/ptx)
  target_compile_options(imgfilt_cuda PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--keep --keep-dir=${PROJECT_BINARY_DIR}/ptx>)
endif()
