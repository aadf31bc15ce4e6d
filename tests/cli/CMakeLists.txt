file(GLOB sources CONFIGURE_DEPENDS *_test.cpp support/*.cpp)
imgfilt_add_tests(cli_tests cli ${sources})
target_link_libraries(cli_tests PRIVATE imgfilt_cli imgfilt_test_support nlohmann_json::nlohmann_json)
target_compile_definitions(cli_tests PRIVATE IMGFILT_PROGRAM="$<TARGET_FILE:imgfilt>"
                                             IMGFILT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
add_dependencies(cli_tests imgfilt)

option(IMGFILT_FUZZ "Build the decoders' fuzzer, which needs Clang" OFF)
if(IMGFILT_FUZZ)
  # libFuzzer sees into the codecs and their modules, though not into the libraries below them.
  get_property(modules GLOBAL PROPERTY imgfilt_modules)
  foreach(target imgfilt_files ${modules})
    target_compile_options(${target} PRIVATE -fsanitize=fuzzer-no-link)
  endforeach()
  add_executable(decoders_fuzzer decoders_fuzzer.cpp support/damage.cpp
                                 ${PROJECT_SOURCE_DIR}/backends/scalar/scalar_backend.cpp)
  add_dependencies(decoders_fuzzer ${modules})
  set_target_properties(decoders_fuzzer PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  target_link_options(decoders_fuzzer PRIVATE -fsanitize=fuzzer)
  target_link_libraries(decoders_fuzzer PRIVATE imgfilt_files)
else()
  add_library(decoders_fuzzer OBJECT decoders_fuzzer.cpp) # so that it keeps compiling
  target_link_libraries(decoders_fuzzer PRIVATE imgfilt_core)
endif()
