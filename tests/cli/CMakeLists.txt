find_package(nlohmann_json REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *_test.cpp support/*.cpp)
imgfilt_add_tests(cli_tests cli ${sources})
target_link_libraries(cli_tests PRIVATE imgfilt_cli imgfilt_test_support nlohmann_json::nlohmann_json)
target_compile_definitions(cli_tests PRIVATE IMGFILT_PROGRAM="$<TARGET_FILE:imgfilt>"
                                             IMGFILT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
add_dependencies(cli_tests imgfilt)
