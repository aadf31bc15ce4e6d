find_package(Catch2 REQUIRED)
include(Catch)

add_library(imgfilt_test_main STATIC support/main.cpp)
target_compile_options(imgfilt_test_main PRIVATE -O0)
target_link_libraries(imgfilt_test_main PUBLIC Catch2::Catch2 imgfilt_core TBB::tbb)

# imgfilt_add_tests(NAME LABEL SOURCE...): one Catch2 program, each of whose cases is a CTest test.
function(imgfilt_add_tests name label)
  add_executable(${name} ${ARGN})
  imgfilt_unite(${name})
  target_link_libraries(${name} PRIVATE imgfilt_test_main)
  # Catch2's macros are slow to optimise, and the code under test is built apart.
  target_compile_options(${name} PRIVATE -O0)
  catch_discover_tests(${name} TEST_PREFIX "${label}/" PROPERTIES LABELS ${label} SKIP_RETURN_CODE 77)
endfunction()

function(imgfilt_sanitize target)
  # These double the build time of inlined vector code, and ASan sees the accesses that they would stop.
  target_compile_options(${target} PRIVATE ${imgfilt_sanitizer_flags} -fno-sanitize-address-use-after-scope
                                           -fno-sanitize=null,object-size,vptr,pointer-overflow)
  target_link_options(${target} PUBLIC ${imgfilt_sanitizers})
endfunction()

add_library(imgfilt_test_support STATIC support/images.cpp support/random_graph.cpp conformance/random_trials.cpp)
target_link_libraries(imgfilt_test_support PUBLIC imgfilt_backends)

# A program that links the suite defines the subjects that go through it.
file(GLOB conformance_sources CONFIGURE_DEPENDS conformance/trial.cpp conformance/*_test.cpp)
add_library(imgfilt_conformance OBJECT ${conformance_sources})
target_compile_options(imgfilt_conformance PRIVATE -O0)
imgfilt_unite(imgfilt_conformance)
target_link_libraries(imgfilt_conformance PUBLIC imgfilt_test_support Catch2::Catch2)

# cluster/run builds its own copy. This one is for the compiler's warnings and the linter.
add_library(slow_start OBJECT cluster/slow_start.cpp)

# No test runs the benchmarks, so only a build that looks for warnings makes them unasked.
if(NOT IMGFILT_WERROR)
  set(on_request EXCLUDE_FROM_ALL)
endif()

add_subdirectory(backends)
add_subdirectory(cuda_emulation)
if(IMGFILT_HAS_CUDA)
  add_subdirectory(gpu)
endif()
if(IMGFILT_CLI)
  add_subdirectory(cli)
  add_subdirectory(library)
  add_subdirectory(readers)
endif()
if(IMGFILT_PYTHON_PACKAGE AND NOT IMGFILT_SANITIZE)
  add_subdirectory(python)
endif()
add_subdirectory(core)

if(NOT IMGFILT_SANITIZE)
  add_subdirectory(bench ${on_request})
endif()
