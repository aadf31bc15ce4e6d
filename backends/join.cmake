# CMake cannot unite CUDA's files or Highway's, and each of them would spend seconds on the same headers.

# imgfilt_join(RESULT NAME COUNT BEFORE AFTER SOURCE...): deals the sources into COUNT files, and adds those to RESULT.
# Each file starts with the text BEFORE and ends with AFTER, in which @file@ is its own path.
function(imgfilt_join result name count before after)
  if(NOT IMGFILT_UNITY)
    set(${result} ${${result}} ${ARGN} PARENT_SCOPE)
    return()
  endif()
  foreach(source ${ARGN})
    list(FIND ARGN ${source} place)
    math(EXPR part "${place} % ${count} + 1")
    get_filename_component(extension ${source} LAST_EXT)
    string(APPEND lines${part} "#undef HWY_TARGET_INCLUDE\n#include \"${source}\"\n")
  endforeach()
  foreach(part RANGE 1 ${count})
    set(file ${PROJECT_BINARY_DIR}/kernels/${name}${part}${extension})
    file(CONFIGURE OUTPUT ${file} CONTENT "${before}${lines${part}}${after}" @ONLY)
    list(APPEND ${result} ${file})
  endforeach()
  set(${result} ${${result}} PARENT_SCOPE)
endfunction()

# Highway reads a joined file again for each instruction set, as it would each of its parts. Those that want VNNI have
# one set more.
file(GLOB plain CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/tbb/kernels/*.cpp)
foreach(source ${plain})
  file(STRINGS ${source} wish REGEX "^#define HWY_WANT_AVX3_DL")
  if(wish)
    list(APPEND with_vnni ${source})
  endif()
endforeach()
list(REMOVE_ITEM plain ${with_vnni})
set(name_itself "#undef HWY_TARGET_INCLUDE\n#define HWY_TARGET_INCLUDE \"@file@\"\n")
set(for_each_set "#include \"core/base/vectors/targets.h\"\n${name_itself}#include <hwy/foreach_target.h>\n")
imgfilt_join(imgfilt_vector_kernels vectors 4 "${for_each_set}" "${name_itself}" ${plain})
imgfilt_join(imgfilt_vector_kernels vnni 1 "#define HWY_WANT_AVX3_DL\n${for_each_set}" "${name_itself}" ${with_vnni})

file(GLOB device_kernels CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/cuda/kernels/*.cu)
imgfilt_join(imgfilt_cuda_kernels device 3 "" "" ${device_kernels})
