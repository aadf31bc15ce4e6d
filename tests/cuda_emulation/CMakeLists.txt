# The cuda backend's own sources, built by the host compiler against a stand-in runtime. As objects, they take
# the place of their namesakes in the backends' archive.
find_package(Boost CONFIG REQUIRED COMPONENTS context)

file(GLOB runtime_sources CONFIGURE_DEPENDS runtime/*.cpp)
add_library(emulated_runtime STATIC ${runtime_sources})
target_include_directories(emulated_runtime PUBLIC runtime ${PROJECT_SOURCE_DIR})
target_link_libraries(emulated_runtime PUBLIC Boost::context)
imgfilt_unite(emulated_runtime)
target_link_options(emulated_runtime PUBLIC ${imgfilt_sanitizers})
if(NOT IMGFILT_SANITIZE)
  # Each switch between a kernel's threads reads ASan's thread-local state, which is slow to find in a shared library.
  target_link_options(emulated_runtime PUBLIC $<$<CXX_COMPILER_ID:GNU>:-static-libasan -static-libubsan>)
endif()

file(GLOB backend_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/backends/cuda/*.cpp)
set(kernels ${imgfilt_cuda_kernels} planted_faults.cu)
set_source_files_properties(${kernels} PROPERTIES LANGUAGE CXX COMPILE_OPTIONS
                                                  "-fno-strict-aliasing;-Wno-unknown-pragmas")
add_library(emulated_backend OBJECT ${backend_sources} ${imgfilt_cuda_kernels})
target_link_libraries(emulated_backend PUBLIC emulated_runtime imgfilt_core)
imgfilt_unite(emulated_backend)
imgfilt_sanitize(emulated_backend)

imgfilt_add_tests(cuda_emulation_tests cuda-emulation auto_test.cpp host_test.cpp work_test.cpp)
target_link_libraries(cuda_emulation_tests PRIVATE emulated_backend imgfilt_conformance)

# Time on a GPU is scarce, so the kit's race must not meet its first fault there.
add_executable(race_on_emulated_device ../gpu/race.cpp ../gpu/npp_rival.cpp without_cub.cpp)
target_link_libraries(race_on_emulated_device PRIVATE emulated_backend imgfilt_test_support)
add_test(NAME "cuda-emulation/the GPU kit's race" COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/race_test.sh
                                                          $<TARGET_FILE:race_on_emulated_device>)
set_tests_properties("cuda-emulation/the GPU kit's race" PROPERTIES LABELS cuda-emulation)

add_executable(planted_faults planted_faults.cu)
target_link_libraries(planted_faults PRIVATE emulated_backend)
imgfilt_sanitize(planted_faults)
function(expect_of_fault fault report)
  add_test(NAME "cuda-emulation/planted fault: ${fault}" COMMAND planted_faults ${fault})
  set_tests_properties("cuda-emulation/planted fault: ${fault}" PROPERTIES LABELS cuda-emulation
                                                                            PASS_REGULAR_EXPRESSION ${report})
endfunction()
expect_of_fault(none "forward right, reversed right")
expect_of_fault(missing-barrier "forward wrong, reversed wrong")
expect_of_fault(partial-barrier "only part of a block reached")
expect_of_fault(global-overrun "AddressSanitizer: heap-buffer-overflow")
expect_of_fault(shared-overrun "AddressSanitizer: heap-buffer-overflow")
expect_of_fault(misaligned-load "misaligned address")
expect_of_fault(misaligned-store "misaligned address")
expect_of_fault(missing-wait-between-streams "forward wrong, reversed wrong")
expect_of_fault(missing-wait-on-host "forward wrong, reversed wrong")
expect_of_fault(host-reads-device "AddressSanitizer: use-after-poison")

if(IMGFILT_CLI)
  add_executable(tool_on_emulated_device ${PROJECT_SOURCE_DIR}/cli/main.cpp)
  target_link_libraries(tool_on_emulated_device PRIVATE emulated_backend imgfilt_cli)
  add_test(NAME "cuda-emulation/the tool" COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/tool_test.sh
                                                   $<TARGET_FILE:tool_on_emulated_device>)
  add_test(NAME "cuda-emulation/a rank whose GPU has died" COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/ranks_test.sh
                                                                    $<TARGET_FILE:tool_on_emulated_device>)
  set_tests_properties("cuda-emulation/the tool" "cuda-emulation/a rank whose GPU has died"
                       PROPERTIES LABELS cuda-emulation SKIP_RETURN_CODE 77)
endif()
