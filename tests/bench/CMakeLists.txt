find_path(OPENCV_INCLUDE_DIR opencv2/imgproc.hpp PATH_SUFFIXES opencv5 opencv4 REQUIRED)
find_library(OPENCV_CORE opencv_core REQUIRED)
find_library(OPENCV_IMGPROC opencv_imgproc REQUIRED)
find_library(OPENCV_PHOTO opencv_photo REQUIRED)

add_executable(bench_kernels kernels.cpp)
target_include_directories(bench_kernels SYSTEM PRIVATE ${OPENCV_INCLUDE_DIR})
target_link_libraries(bench_kernels PRIVATE imgfilt_test_support ${OPENCV_PHOTO} ${OPENCV_IMGPROC} ${OPENCV_CORE})

set(IMGFILT_OTHER_OPENCV "" CACHE PATH "The prefix of a second OpenCV, for bench_kernels_other")
if(IMGFILT_OTHER_OPENCV)
  find_package(OpenCV REQUIRED core imgproc photo PATHS ${IMGFILT_OTHER_OPENCV} NO_DEFAULT_PATH)
  add_executable(bench_kernels_other kernels.cpp)
  target_link_libraries(bench_kernels_other PRIVATE imgfilt_test_support ${OpenCV_LIBS})
  # It may bring a newer C++ library, which the linker must find before the compiler's own.
  target_link_directories(bench_kernels_other PRIVATE ${IMGFILT_OTHER_OPENCV}/lib)
endif()

find_package(PNG)
if(IMGFILT_CLI AND PNG_FOUND)
  add_executable(bench_libpng libpng.cpp)
  target_link_libraries(bench_libpng PRIVATE imgfilt_files PNG::PNG)
endif()
