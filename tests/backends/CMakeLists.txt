imgfilt_add_tests(tbb_tests tbb tbb_test.cpp)
target_link_libraries(tbb_tests PRIVATE imgfilt_conformance)
target_compile_definitions(tbb_tests PRIVATE IMGFILT_UNUSED_TARGETS=${imgfilt_unused_filter_targets})

# As objects, these take the place of their namesakes in the backends' archive.
file(GLOB tbb_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/backends/tbb/*.cpp)
add_library(sanitized_tbb OBJECT ${tbb_sources} ${imgfilt_vector_kernels})
target_link_libraries(sanitized_tbb PUBLIC imgfilt_core TBB::tbb imgfilt_highway)
target_compile_options(sanitized_tbb PRIVATE -fno-strict-aliasing)
target_compile_definitions(sanitized_tbb PUBLIC IMGFILT_UNUSED_TARGETS=${imgfilt_foreign_targets})
if(NOT best_vectors STREQUAL all)
  # The portable code reads and writes the same bytes as SSE4, whose vectors are as wide, and is slower to build and to
  # run. Highway omits it when the compiler may assume SSE4.
  target_compile_options(sanitized_tbb PUBLIC -msse4.2 -maes -mpclmul)
endif()
imgfilt_unite(sanitized_tbb)
imgfilt_sanitize(sanitized_tbb)
# Slow to build, and the processor itself faults on a misaligned vector.
target_compile_options(sanitized_tbb PRIVATE -fno-sanitize=alignment)

imgfilt_add_tests(sanitized_tbb_tests tbb-sanitized tbb_test.cpp)
target_link_libraries(sanitized_tbb_tests PRIVATE sanitized_tbb imgfilt_conformance)

if(IMGFILT_HAS_CUDA)
  add_test(NAME "cuda/the PTX has exact floats and wide loads"
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/ptx_test.sh ${PROJECT_BINARY_DIR}/ptx "${IMGFILT_GPUS}"
                   ${imgfilt_cuda_kernels})
else()
  add_test(NAME "cuda/the PTX has exact floats and wide loads" COMMAND sh -c "echo SKIPPED: no CUDA Toolkit; exit 77")
endif()
set_tests_properties("cuda/the PTX has exact floats and wide loads" PROPERTIES LABELS cuda SKIP_RETURN_CODE 77)
