# The C++ library, through its public headers alone.
find_path(OPENCV_INCLUDE_DIR opencv2/imgproc.hpp PATH_SUFFIXES opencv5 opencv4 REQUIRED)
find_library(OPENCV_CORE opencv_core REQUIRED)
find_library(OPENCV_IMGPROC opencv_imgproc REQUIRED)

imgfilt_add_tests(library_tests library library_test.cpp)
target_include_directories(library_tests SYSTEM PRIVATE ${OPENCV_INCLUDE_DIR})
target_link_libraries(library_tests PRIVATE imgfilt_library ${OPENCV_IMGPROC} ${OPENCV_CORE})

if(NOT IMGFILT_SANITIZE)
  add_test(NAME "library/the manual's programs build against an installed tree"
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/installed_test.sh ${PROJECT_BINARY_DIR} ${OPENCV_INCLUDE_DIR} ${OPENCV_CORE})
  set_tests_properties("library/the manual's programs build against an installed tree" PROPERTIES LABELS library)
endif()
