# The package is laid out in build/python/imgfilt, so that the tests import it from there.
set(package ${PROJECT_BINARY_DIR}/python/imgfilt)
file(MAKE_DIRECTORY ${package})
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/imgfilt imgfilt/*.py* imgfilt/py.typed)
foreach(source ${sources})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/imgfilt/${source} ${package}/${source} SYMBOLIC)
endforeach()

execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)
# nanobind's own sources are not written for our warnings.
get_directory_property(our_flags COMPILE_OPTIONS)
set_directory_properties(PROPERTIES COMPILE_OPTIONS "")
nanobind_add_module(_engine STABLE_ABI NB_SUPPRESS_WARNINGS binding.cpp)
set_directory_properties(PROPERTIES COMPILE_OPTIONS "${our_flags}")
target_compile_options(_engine PRIVATE ${our_flags})
target_link_libraries(_engine PRIVATE imgfilt_library)
set_target_properties(_engine PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN)

add_executable(write_python_filters write_filters.cpp)
target_link_libraries(write_python_filters PRIVATE imgfilt_core)
target_compile_options(write_python_filters PRIVATE -O0)
add_custom_command(OUTPUT ${package}/_filters.py COMMAND write_python_filters > ${package}/_filters.py
                   DEPENDS write_python_filters VERBATIM)

# So that a wheel holds the engine only once, its library has the command too, and a small launcher calls that.
target_link_libraries(imgfilt_library PRIVATE imgfilt_cli)
target_link_options(imgfilt_library PRIVATE LINKER:--undefined=imgfilt_main)
add_executable(launcher launcher.cpp)
target_include_directories(launcher PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(launcher PRIVATE ${CMAKE_DL_LIBS})
target_link_options(launcher PRIVATE LINKER:--as-needed)

add_custom_target(imgfilt_python ALL DEPENDS _engine launcher ${package}/_filters.py)

if(SKBUILD)
  set_target_properties(imgfilt_library ${modules} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS _engine imgfilt_library ${modules} DESTINATION imgfilt)
  install(FILES ${package}/_filters.py DESTINATION imgfilt)
  install(PROGRAMS $<TARGET_FILE:launcher> DESTINATION ${SKBUILD_SCRIPTS_DIR} RENAME imgfilt)
endif()
