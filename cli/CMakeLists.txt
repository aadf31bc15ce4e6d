find_package(nlohmann_json REQUIRED)
find_path(CXXOPTS_INCLUDE_DIR cxxopts.hpp REQUIRED)

imgfilt_add_library(imgfilt_cli */*.cpp)
target_include_directories(imgfilt_cli SYSTEM PRIVATE ${CXXOPTS_INCLUDE_DIR})
target_link_libraries(imgfilt_cli PUBLIC imgfilt_files imgfilt_backends PRIVATE nlohmann_json::nlohmann_json)
# No pixel passes through these, and they are slow to optimise.
target_compile_options(imgfilt_cli PRIVATE -O1)

option(IMGFILT_MPI "Build the module behind --mpi, if MPI is installed" ON)
if(IMGFILT_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI COMPONENTS CXX QUIET)
endif()
if(IMGFILT_MPI AND MPI_FOUND)
  imgfilt_add_module(mpi cluster/mpi_module.cpp MPI::MPI_CXX)
else()
  message(STATUS "No MPI: building without --mpi")
endif()

add_executable(imgfilt main.cpp)
target_link_libraries(imgfilt PRIVATE imgfilt_cli)
get_property(modules GLOBAL PROPERTY imgfilt_modules)
foreach(module ${modules})
  add_dependencies(imgfilt ${module})
endforeach()

include(install.cmake)
