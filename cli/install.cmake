# The installed tree can be moved, because the tool and the library seek their modules in ../lib/imgfilt.
install(TARGETS imgfilt DESTINATION bin)
install(TARGETS ${modules} DESTINATION lib/imgfilt)
# A cluster's MPI is seldom on the loader's own path.
set_target_properties(imgfilt imgfilt_library ${modules} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS imgfilt_library EXPORT imgfilt DESTINATION lib INCLUDES DESTINATION include)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/backends/imgfilt DESTINATION include FILES_MATCHING PATTERN *.hpp)
install(EXPORT imgfilt NAMESPACE imgfilt:: FILE imgfiltConfig.cmake DESTINATION lib/cmake/imgfilt)
include(CMakePackageConfigHelpers)
write_basic_package_version_file(imgfiltConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/imgfiltConfigVersion.cmake DESTINATION lib/cmake/imgfilt)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/ DESTINATION share/doc/imgfilt OPTIONAL)

# print_to_file(FILE ARGUMENT...): after each build, keeps what the tool prints for these arguments.
function(print_to_file file)
  add_custom_command(TARGET imgfilt POST_BUILD COMMAND imgfilt ${ARGN} > ${file} BYPRODUCTS ${file} VERBATIM)
endfunction()

if(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR)
  set(printed ${CMAKE_CURRENT_BINARY_DIR})
  print_to_file(${printed}/imgfilt.1 man)
  foreach(shell bash zsh fish)
    print_to_file(${printed}/imgfilt.${shell} completions ${shell})
  endforeach()
  install(FILES ${printed}/imgfilt.1 DESTINATION share/man/man1)
  install(FILES ${printed}/imgfilt.bash DESTINATION share/bash-completion/completions RENAME imgfilt)
  install(FILES ${printed}/imgfilt.fish DESTINATION share/fish/vendor_completions.d)
  # Debian's zsh looks in site-functions under /usr/local only.
  install(FILES ${printed}/imgfilt.zsh DESTINATION share/zsh/site-functions RENAME _imgfilt COMPONENT local)
  install(FILES ${printed}/imgfilt.zsh DESTINATION share/zsh/vendor-completions RENAME _imgfilt
          COMPONENT debian EXCLUDE_FROM_ALL)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} imgfilt Unspecified / ${PROJECT_BINARY_DIR} imgfilt debian /)
set(CPACK_PACKAGE_CONTACT "imgfilt" CACHE STRING "The maintainer that the Debian package names")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "stencil filters for images, with the same pixels on every backend")
set(CPACK_PACKAGE_DESCRIPTION
    "Blurs, sharpens, denoises and finds edges, in one file or in resumable batches,\non the CPU, a GPU or an MPI cluster.")
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION graphics)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
if(TARGET imgfilt_mpi)
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS openmpi-bin)
endif()
include(CPack)
