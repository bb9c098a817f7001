# Unity builds, precompiled headers and ccache.
#
# Most of the compile time of a source file goes to the standard library's templates, which a unity
# build instantiates once for many files. File-local names must be unique within a unit.
set(CUVET_UNITY layers CACHE STRING "Sources per translation unit: layers, directories or files")
set_property(CACHE CUVET_UNITY PROPERTY STRINGS layers directories files)

# With `layers`, the fastest clean build, these directories share a unit. Any other has its own.
set(unity_readers support facts diagnostics files archives binary knowledge shell host loader logs)
set(unity_software recipes targets solver resolve)
set(unity_evaluation analysis fixes rules engine search check compare inspect explain)
set(unity_interface live snapshot fleet api report cli)

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # ccache caches a compilation that uses a precompiled header only with these settings.
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env
                                  CCACHE_SLOPPINESS=pch_defines,time_macros ${CCACHE})
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-fpch-preprocess>)
endif()

# Groups the sources of `target` into translation units, as CUVET_UNITY selects.
function(configure_unity_build target)
  if(NOT CUVET_UNITY STREQUAL "layers")
    target_precompile_headers(${target} PRIVATE <algorithm> <chrono> <format> <functional> <map>
                              <memory> <optional> <ranges> <set> <span> <string> <variant> <vector>)
  endif()
  if(CUVET_UNITY STREQUAL "files")
    return()
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH directory)
    cmake_path(GET directory FILENAME group)
    foreach(layer readers software evaluation interface)
      if(CUVET_UNITY STREQUAL "layers" AND group IN_LIST unity_${layer})
        set(group ${layer})
      endif()
    endforeach()
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()
