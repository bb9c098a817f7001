# The contents of every package: the executable, and the files that packaging/ generates from it.
# As scripts/run builds it, and without the path of the source directory.
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=")
set(link_map ${PROJECT_BINARY_DIR}/cuvet.map)
target_link_options(cuvet PRIVATE -s -Wl,-Map=${link_map})

set(packaging ${PROJECT_SOURCE_DIR}/packaging)
set(share ${PROJECT_BINARY_DIR}/share)
# Each time, since the notices name the commit. It takes a second or two.
add_custom_target(
  shared_files ALL
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${share}
  COMMAND Python::Interpreter -B ${packaging}/write_help.py ${share}
          ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:cuvet>
  COMMAND Python::Interpreter -B ${packaging}/write_notices.py ${share}/doc/cuvet
          --link-map ${link_map} --headers ${HEADER_ONLY_LIBRARIES} --sysroot=${CMAKE_FIND_ROOT_PATH}
  COMMENT "Writing the man page, completions and notices"
  VERBATIM)
add_dependencies(shared_files cuvet)

if(SKBUILD)
  install(TARGETS cuvet DESTINATION ${SKBUILD_SCRIPTS_DIR})
  install(DIRECTORY ${share} DESTINATION ${SKBUILD_DATA_DIR})
else()
  install(TARGETS cuvet)
  install(DIRECTORY ${share} DESTINATION .)
endif()
