file(GLOB_RECURSE sources CONFIGURE_DEPENDS scalar/*.cpp)
add_library(imgfilt_backends STATIC registry.cpp ${sources})
target_link_libraries(imgfilt_backends PUBLIC imgfilt_core)
