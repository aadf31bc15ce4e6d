# These do the heavy work and use no Catch2 macros, so they are built optimised.
add_library(core_test_support STATIC definitions.cpp exact.cpp window_definitions.cpp parsers_fuzzer.cpp)
target_link_libraries(core_test_support PUBLIC imgfilt_test_support)

file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
imgfilt_add_tests(core_tests core ${sources})
target_link_libraries(core_tests PRIVATE core_test_support)
target_compile_definitions(core_tests PRIVATE IMGFILT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

find_path(OPENCV_INCLUDE_DIR opencv2/imgproc.hpp PATH_SUFFIXES opencv5 opencv4)
find_library(OPENCV_CORE opencv_core)
find_library(OPENCV_IMGPROC opencv_imgproc)
if(OPENCV_INCLUDE_DIR AND OPENCV_CORE AND OPENCV_IMGPROC)
  target_include_directories(core_tests SYSTEM PRIVATE ${OPENCV_INCLUDE_DIR})
  target_link_libraries(core_tests PRIVATE ${OPENCV_IMGPROC} ${OPENCV_CORE})
  target_compile_definitions(core_tests PRIVATE IMGFILT_HAS_IMGPROC)
endif()
