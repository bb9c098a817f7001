# Each dependency is header-only or has a static library, so that the result is one file. Debian's
# package configuration files mostly describe the shared libraries, so the targets are defined here.
add_library(cuvet_dependencies INTERFACE)

# Defines the imported target `dependency::<name>`. Adds the path of `header` to
# HEADER_ONLY_LIBRARIES, from which the licence notices are written.
function(import_header_library name header)
  find_path(${name}_INCLUDE ${header} REQUIRED)
  add_library(dependency::${name} INTERFACE IMPORTED)
  target_include_directories(dependency::${name} INTERFACE ${${name}_INCLUDE})
  target_link_libraries(cuvet_dependencies INTERFACE dependency::${name})
  set(HEADER_ONLY_LIBRARIES ${HEADER_ONLY_LIBRARIES} ${${name}_INCLUDE}/${header} PARENT_SCOPE)
endfunction()

# Defines the imported target `dependency::<name>` for lib<name>.a, which needs the libraries in the
# remaining arguments. The cache variable <name>_LIBRARY selects another file.
function(import_static_library name)
  find_library(${name}_LIBRARY lib${name}.a REQUIRED)
  add_library(dependency::${name} STATIC IMPORTED)
  set_target_properties(dependency::${name} PROPERTIES IMPORTED_LOCATION ${${name}_LIBRARY})
  target_link_libraries(dependency::${name} INTERFACE ${ARGN})
  target_link_libraries(cuvet_dependencies INTERFACE dependency::${name})
endfunction()

import_header_library(cli11 CLI/CLI.hpp)
import_header_library(json nlohmann/json.hpp)
import_header_library(mustache kainjow/mustache.hpp)
import_header_library(utfcpp utf8cpp/utf8.h)
import_header_library(toml toml++/toml.h)
target_compile_definitions(dependency::toml INTERFACE TOML_ENABLE_FORMATTERS=0)

foreach(name bz2 deflate lz4 lzma nettle yaml-cpp z zstd)
  import_static_library(${name})
endforeach()
set(codecs dependency::bz2 dependency::lz4 dependency::lzma dependency::z dependency::zstd)
import_static_library(archive ${codecs} dependency::nettle)
import_static_library(squashfs ${codecs})

# Later releases of RE2 need Abseil.
find_package(PkgConfig REQUIRED)
pkg_check_modules(RE2 REQUIRED re2)
list(REMOVE_ITEM RE2_STATIC_LIBRARIES re2)
import_static_library(re2)
if(RE2_STATIC_LIBRARIES)
  list(JOIN RE2_STATIC_LIBRARIES "," re2_dependencies)
  target_link_libraries(dependency::re2 INTERFACE "$<LINK_GROUP:RESCAN,${re2_dependencies}>")
endif()

find_package(Threads REQUIRED)
target_link_libraries(cuvet_dependencies INTERFACE Threads::Threads)
