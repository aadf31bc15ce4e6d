# libimgfilt.so, whose interface is imgfilt.hpp.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(imgfilt_library SHARED ${sources})
imgfilt_unite(imgfilt_library)
target_compile_definitions(imgfilt_library PRIVATE IMGFILT_IN_LIBRARY)
target_compile_features(imgfilt_library INTERFACE cxx_std_17)
target_include_directories(imgfilt_library INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/backends>)
target_link_libraries(imgfilt_library PRIVATE imgfilt_files imgfilt_backends)
# TBB's threads and the handlers for fork outlive a dlclose.
target_link_options(imgfilt_library PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
                                            LINKER:-z,nodelete)
set_target_properties(imgfilt_library PROPERTIES OUTPUT_NAME imgfilt EXPORT_NAME imgfilt CXX_VISIBILITY_PRESET hidden)
# A wheel cannot hold the links that go with a version.
if(NOT SKBUILD)
  set_target_properties(imgfilt_library PROPERTIES SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
endif()
