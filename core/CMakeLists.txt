imgfilt_add_library(imgfilt_core base/*.cpp io/*.cpp ops/*.cpp global/*.cpp global/*/*.cpp plan/*.cpp)

# These only make graphs, and are slow to optimise. The few that loop over pixels or weights stay with the rest.
file(GLOB lowering CONFIGURE_DEPENDS meaning/*.cpp graph/*.cpp filters/*.cpp filters/*/*.cpp)
set(loops ${lowering})
set(with_loops "/(resampling|wide_gaussian|quantize|mask_surveyor|overlay)\\.cpp$")
list(FILTER loops INCLUDE REGEX ${with_loops})
list(FILTER lowering EXCLUDE REGEX ${with_loops})
add_library(imgfilt_lowering OBJECT ${lowering})
target_include_directories(imgfilt_lowering PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(imgfilt_lowering PRIVATE fmt::fmt)
target_compile_options(imgfilt_lowering PRIVATE -O1)
imgfilt_unite(imgfilt_lowering)
target_sources(imgfilt_core PRIVATE ${loops})
imgfilt_unite(imgfilt_core)
target_sources(imgfilt_core PRIVATE $<TARGET_OBJECTS:imgfilt_lowering>)
target_include_directories(imgfilt_core PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(imgfilt_core PUBLIC fmt::fmt PRIVATE TBB::tbb ${CMAKE_DL_LIBS})
if(NOT IMGFILT_CLI)
  return()
endif()

pkg_check_modules(codecs REQUIRED IMPORTED_TARGET GLOBAL ${codec_libraries})

imgfilt_add_library(imgfilt_files formats/*.cpp formats/*/*.cpp formats/*/kernels/*.cpp jobs/*.cpp
                    APART "/formats/(tiff|jpeg|png|zarr|bmp|fits|netpbm|npy|y4m|gif)/")
target_compile_definitions(imgfilt_files PUBLIC IMGFILT_VERSION="${PROJECT_VERSION}")
# Clang alone counts a change of sign as a conversion, and the codecs' C libraries mix signs throughout.
target_compile_options(imgfilt_files PUBLIC -Wno-sign-conversion)
target_link_libraries(imgfilt_files PUBLIC imgfilt_core PkgConfig::codecs Threads::Threads imgfilt_highway
                                           PRIVATE nlohmann_json::nlohmann_json)
# See core/base/vectors/targets.h.
file(GLOB kernels formats/kernels/*.cpp formats/*/kernels/*.cpp)
set_source_files_properties(${kernels} PROPERTIES COMPILE_OPTIONS "${imgfilt_vector_options}"
                            COMPILE_DEFINITIONS IMGFILT_UNUSED_TARGETS=${imgfilt_unused_targets})

# add_codec_module(NAME PACKAGE...): the module of one format, if pkg-config knows its libraries.
function(add_codec_module name)
  pkg_check_modules(${name} IMPORTED_TARGET ${ARGN})
  if(${name}_FOUND)
    file(GLOB source formats/*/${name}_module.cpp)
    imgfilt_add_module(${name} ${source} PkgConfig::${name})
  endif()
endfunction()
add_codec_module(avif libavif>=0.11)
add_codec_module(blosc blosc>=1.16)
add_codec_module(color lcms2)
add_codec_module(exr OpenEXR>=3)
add_codec_module(fits cfitsio)
add_codec_module(heic libheif>=1.13)
add_codec_module(jpeg2000 libopenjp2>=2.5)
add_codec_module(jxl libjxl>=0.7)
add_codec_module(webp libwebp libwebpdemux libwebpmux)

# Only Debian adds a pkg-config file to giflib.
find_package(GIF 5.2 QUIET)
if(GIF_FOUND)
  imgfilt_add_module(gif formats/gif/gif_module.cpp GIF::GIF)
endif()

# Debian keeps OpenCV's CMake files in the package that installs every part of it.
find_path(OPENCV_CODECS_INCLUDE_DIR opencv2/imgcodecs.hpp PATH_SUFFIXES opencv5 opencv4)
find_library(OPENCV_CORE opencv_core)
find_library(OPENCV_IMGCODECS opencv_imgcodecs)
if(OPENCV_CODECS_INCLUDE_DIR AND OPENCV_IMGCODECS)
  imgfilt_add_module(opencv formats/opencv/opencv_module.cpp ${OPENCV_IMGCODECS} ${OPENCV_CORE})
  target_include_directories(imgfilt_opencv SYSTEM PRIVATE ${OPENCV_CODECS_INCLUDE_DIR})
else()
  message(STATUS "No OpenCV: building without HDR and PFM")
endif()
