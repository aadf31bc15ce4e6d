find_package(nlohmann_json REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *_test.cpp support/*.cpp)
imgfilt_add_tests(cli_tests cli ${sources})
target_link_libraries(cli_tests PRIVATE imgfilt_cli imgfilt_test_support nlohmann_json::nlohmann_json)
target_compile_definitions(cli_tests PRIVATE IMGFILT_PROGRAM="$<TARGET_FILE:imgfilt>"
                                             IMGFILT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
add_dependencies(cli_tests imgfilt)

option(IMGFILT_FUZZ "Build the decoders' fuzzer, which needs Clang" OFF)
if(IMGFILT_FUZZ)
  # The codecs are built again, for libFuzzer to see into them. Without the OpenCV module beside it, it spends
  # its time in the project's own parsers.
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(libraries REQUIRED IMPORTED_TARGET libjpeg libtiff-4 libisal zlib fmt tbb libhwy)
  file(GLOB_RECURSE fuzzed CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/core/formats/*.cpp
       ${PROJECT_SOURCE_DIR}/core/files/*.cpp)
  list(FILTER fuzzed EXCLUDE REGEX "_module\\.cpp$")
  add_executable(decoders_fuzzer decoders_fuzzer.cpp support/damage.cpp ${fuzzed})
  set_target_properties(decoders_fuzzer PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/fuzz)
  target_compile_options(decoders_fuzzer PRIVATE -fsanitize=fuzzer -Wno-sign-conversion)
  target_link_options(decoders_fuzzer PRIVATE -fsanitize=fuzzer)
  target_link_libraries(decoders_fuzzer PRIVATE imgfilt_core PkgConfig::libraries ${CMAKE_DL_LIBS})
else()
  add_library(decoders_fuzzer OBJECT decoders_fuzzer.cpp) # so that it keeps compiling
  target_link_libraries(decoders_fuzzer PRIVATE imgfilt_core)
endif()
