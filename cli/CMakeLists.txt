find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(TBB REQUIRED)
find_package(fmt REQUIRED)
find_package(hwy REQUIRED)
find_package(nlohmann_json REQUIRED)
find_path(CXXOPTS_INCLUDE_DIR cxxopts.hpp REQUIRED)
pkg_check_modules(codecs REQUIRED IMPORTED_TARGET libjpeg libtiff-4 libisal zlib)

# add_part(TARGET FOLDER...): a library of the sources in those folders, but for the modules.
function(add_part target)
  list(TRANSFORM ARGN APPEND /*.cpp)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${ARGN})
  list(FILTER sources EXCLUDE REGEX "_module\\.cpp$")
  add_library(${target} STATIC ${sources})
  imgfilt_unite_folders(${target})
endfunction()

add_part(imgfilt_files codecs system)
target_compile_definitions(imgfilt_files PUBLIC IMGFILT_VERSION="${PROJECT_VERSION}")
# Clang alone counts a change of sign as a conversion, and the codecs' C libraries mix signs throughout.
target_compile_options(imgfilt_files PUBLIC -Wno-sign-conversion)
target_link_libraries(imgfilt_files PUBLIC imgfilt_core fmt::fmt PkgConfig::codecs TBB::tbb Threads::Threads
                                           hwy::hwy ${CMAKE_DL_LIBS} PRIVATE nlohmann_json::nlohmann_json)
# See backends/tbb/kernels/targets.h.
set_source_files_properties(codecs/jpeg/kernels/ycc.cpp PROPERTIES COMPILE_OPTIONS -fno-strict-aliasing)

add_part(imgfilt_cli batch cluster commands job manual options report terminal)
target_include_directories(imgfilt_cli SYSTEM PRIVATE ${CXXOPTS_INCLUDE_DIR})
target_link_libraries(imgfilt_cli PUBLIC imgfilt_files imgfilt_backends PRIVATE nlohmann_json::nlohmann_json)
# No pixel passes through these, and they are slow to optimise.
target_compile_options(imgfilt_cli PRIVATE -O1)

add_executable(imgfilt main.cpp)
target_link_libraries(imgfilt PRIVATE imgfilt_cli)

# add_module(NAME SOURCE...): imgfilt-NAME.so, which the tool loads only when it needs it.
function(add_module name)
  add_library(imgfilt_${name} MODULE ${ARGN})
  target_include_directories(imgfilt_${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_options(imgfilt_${name} PRIVATE -Wno-sign-conversion)
  set_target_properties(imgfilt_${name} PROPERTIES PREFIX "" OUTPUT_NAME imgfilt-${name}
                                                   LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  add_dependencies(imgfilt imgfilt_${name})
  set(modules ${modules} imgfilt_${name} PARENT_SCOPE)
endfunction()

# Debian keeps OpenCV's CMake files in the package that installs every part of it.
find_path(OPENCV_CODECS_INCLUDE_DIR opencv2/imgcodecs.hpp PATH_SUFFIXES opencv5 opencv4)
find_library(OPENCV_CORE opencv_core)
find_library(OPENCV_IMGCODECS opencv_imgcodecs)
pkg_check_modules(webp IMPORTED_TARGET libwebpdemux libwebpmux)
if(OPENCV_CODECS_INCLUDE_DIR AND OPENCV_IMGCODECS AND webp_FOUND)
  add_module(opencv codecs/opencv/opencv_module.cpp codecs/opencv/webp_module.cpp)
  target_include_directories(imgfilt_opencv SYSTEM PRIVATE ${OPENCV_CODECS_INCLUDE_DIR})
  target_link_libraries(imgfilt_opencv PRIVATE ${OPENCV_IMGCODECS} ${OPENCV_CORE} PkgConfig::webp)
else()
  message(STATUS "No OpenCV or libwebp: building without WebP, HDR and PFM")
endif()

# add_codec_module(NAME PACKAGE): the module of one format, if pkg-config knows its library.
macro(add_codec_module name package)
  pkg_check_modules(${name} IMPORTED_TARGET ${package})
  if(${name}_FOUND)
    add_module(${name} codecs/${name}/${name}_module.cpp)
    target_link_libraries(imgfilt_${name} PRIVATE PkgConfig::${name})
  endif()
endmacro()
add_codec_module(exr OpenEXR>=3)
add_codec_module(jpeg2000 libopenjp2>=2.5)

option(IMGFILT_MPI "Build the module behind --mpi, if MPI is installed" ON)
if(IMGFILT_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI COMPONENTS CXX QUIET)
endif()
if(IMGFILT_MPI AND MPI_FOUND)
  add_module(mpi cluster/mpi_module.cpp)
  target_link_libraries(imgfilt_mpi PRIVATE MPI::MPI_CXX)
else()
  message(STATUS "No MPI: building without --mpi")
endif()

include(install.cmake)
