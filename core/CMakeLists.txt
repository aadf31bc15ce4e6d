file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(imgfilt_core STATIC ${sources})
target_include_directories(imgfilt_core PUBLIC ${PROJECT_SOURCE_DIR})
imgfilt_unite_folders(imgfilt_core)
