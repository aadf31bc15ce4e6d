# The Python package, as the build lays it out. Each file is one test, so that they run side by side.
set(environment IMGFILT=$<TARGET_FILE:imgfilt> PYTHONPATH=${PROJECT_BINARY_DIR}/python
                PYTHONPYCACHEPREFIX=${PROJECT_BINARY_DIR}/pycache PYTHONDONTWRITEBYTECODE=)
file(GLOB scripts CONFIGURE_DEPENDS *_test.py)
foreach(script ${scripts})
  get_filename_component(name ${script} NAME_WE)
  add_test(NAME python/${name} COMMAND ${Python_EXECUTABLE} -m pytest -q -rs -p no:cacheprovider ${script})
  set_tests_properties(python/${name} PROPERTIES LABELS python ENVIRONMENT "${environment}")
endforeach()
