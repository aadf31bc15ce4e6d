find_package(TBB REQUIRED)
find_package(hwy REQUIRED)

file(GLOB_RECURSE cpu_sources CONFIGURE_DEPENDS scalar/*.cpp tbb/*.cpp)
add_library(imgfilt_backends STATIC registry.cpp ${cpu_sources})
target_link_libraries(imgfilt_backends PUBLIC imgfilt_core TBB::tbb hwy::hwy)

# See tbb/kernels/targets.h.
file(GLOB kernel_sources tbb/kernels/*.cpp)
set_source_files_properties(${kernel_sources} PROPERTIES COMPILE_OPTIONS -fno-strict-aliasing)
