find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(TBB REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_path(CXXOPTS_INCLUDE_DIR cxxopts.hpp REQUIRED)
pkg_check_modules(codecs REQUIRED IMPORTED_TARGET libjpeg libtiff-4 libisal zlib)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/(main|[a-z]+_module)\\.cpp$")
add_library(imgfilt_cli STATIC ${sources})
target_include_directories(imgfilt_cli SYSTEM PRIVATE ${CXXOPTS_INCLUDE_DIR})
target_compile_definitions(imgfilt_cli PUBLIC IMGFILT_VERSION="${PROJECT_VERSION}")
# Clang alone counts a change of sign as a conversion, and the codecs' C libraries mix signs throughout.
target_compile_options(imgfilt_cli PUBLIC -Wno-sign-conversion)
target_link_libraries(
  imgfilt_cli
  PUBLIC imgfilt_backends fmt::fmt PkgConfig::codecs
  PRIVATE TBB::tbb nlohmann_json::nlohmann_json Threads::Threads ${CMAKE_DL_LIBS})

# No pixel passes through these, and they are slow to optimise.
file(GLOB slow_to_optimise option*.cpp commands/*.cpp report/*.cpp)
set_source_files_properties(${slow_to_optimise} PROPERTIES COMPILE_OPTIONS -O1)

add_executable(imgfilt main.cpp)
target_link_libraries(imgfilt PRIVATE imgfilt_cli)
