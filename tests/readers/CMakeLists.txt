# The tool's outputs, as its users' own programs read them. Debian installs those for its own Python.
find_program(IMGFILT_PYTHON python3 HINTS /usr/bin)

file(GLOB scripts CONFIGURE_DEPENDS *_test.py)
foreach(script ${scripts})
  get_filename_component(name ${script} NAME_WE)
  if(IMGFILT_PYTHON)
    add_test(NAME readers/${name} COMMAND ${IMGFILT_PYTHON} -B ${script})
  else()
    add_test(NAME readers/${name} COMMAND sh -c "echo SKIPPED: no Python; exit 77")
  endif()
  set_tests_properties(readers/${name} PROPERTIES LABELS readers SKIP_RETURN_CODE 77
                                                  ENVIRONMENT IMGFILT=$<TARGET_FILE:imgfilt>)
endforeach()
