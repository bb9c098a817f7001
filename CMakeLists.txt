cmake_minimum_required(VERSION 4.4)
project(cuvet VERSION 0.1.0 LANGUAGES CXX)

# Cross compilers come later than native ones; see cmake/Aarch64.cmake.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16
   AND NOT CMAKE_CROSSCOMPILING)
  message(FATAL_ERROR "cuvet needs GCC 16, and ${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_VERSION}; "
                      "name another in CXX")
endif()

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

option(CUVET_SANITIZE "Build with sanitizers, linked dynamically" OFF)
set(CUVET_SANITIZERS address,undefined CACHE STRING "The value of -fsanitize")
option(CUVET_FUZZ "With CUVET_SANITIZE and Clang, build the fuzzer of tests/fuzz" OFF)
option(CUVET_PACKAGE "Also build and install the man page, completions and licence notices" OFF)

set(CMAKE_CXX_FLAGS_RELEASE -O2)

include(cmake/Dependencies.cmake)
include(cmake/BuildSpeed.cmake)
include(cmake/CompileData.cmake)

add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers
                    -ffunction-sections -fdata-sections)
# GCC 16 raises these inside std::vector, for correct code. The sanitizers cover such faults.
add_compile_options("$<$<CXX_COMPILER_ID:GNU>:-Wno-array-bounds;-Wno-dangling-pointer;-Wno-free-nonheap-object>")
add_subdirectory(probe)
if(CUVET_SANITIZE)
  add_compile_options(-fsanitize=${CUVET_SANITIZERS} -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
  # UBSan's descriptors need a million relocations in a PIE, which doubles the time of a short run.
  add_link_options(-fsanitize=${CUVET_SANITIZERS} -no-pie)
  # The tests replace the loader's cache, and GCC's own libraries may be found only through that.
  add_link_options(-static-libstdc++ -static-libgcc
                   "$<$<CXX_COMPILER_ID:GNU>:-static-libasan;-static-libubsan;-static-libtsan>")
endif()
if(CUVET_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

file(GLOB sources CONFIGURE_DEPENDS src/*/*.cpp)
add_library(cuvet_core STATIC ${sources} ${CUVET_DATA_SOURCE})
add_dependencies(cuvet_core cuvet_data)
target_include_directories(cuvet_core PUBLIC src ${CUVET_GENERATED_DIRECTORY})
target_compile_definitions(cuvet_core PUBLIC CUVET_VERSION="${PROJECT_VERSION}")
target_link_libraries(cuvet_core PUBLIC cuvet_dependencies)
configure_unity_build(cuvet_core)
set(probe_file ${PROJECT_BINARY_DIR}/probe/cuvet_probe)
add_dependencies(cuvet_core cuvet_probe)
set_source_files_properties(src/live/probe.cpp PROPERTIES OBJECT_DEPENDS ${probe_file}
                            COMPILE_DEFINITIONS CUVET_PROBE_FILE="${probe_file}")
# ccache does not track files read by #embed, so their hash is made part of the command line.
set(html_template ${PROJECT_SOURCE_DIR}/src/report/report.html.mustache)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${html_template})
file(SHA256 ${html_template} html_template_hash)
set_source_files_properties(
  src/report/html_template.cpp PROPERTIES
  COMPILE_DEFINITIONS CUVET_HTML_TEMPLATE_HASH=${html_template_hash}
  COMPILE_OPTIONS "$<$<CXX_COMPILER_ID:Clang>:-Wno-c23-extensions>" SKIP_PRECOMPILE_HEADERS ON)
# This loop is written for the vectoriser.
set_source_files_properties(src/binary/byte_search.cpp PROPERTIES COMPILE_OPTIONS -O3 SKIP_PRECOMPILE_HEADERS ON)

add_executable(cuvet src/main.cpp)
target_link_libraries(cuvet PRIVATE cuvet_core)
if(NOT CUVET_SANITIZE)
  target_link_options(cuvet PRIVATE -static -Wl,--gc-sections)
  # A libstdc++ that was built for a glibc before 2.34, as conda-forge's is, refers to these weakly.
  # A static link would leave them null.
  foreach(name cond_broadcast cond_destroy cond_signal cond_wait create detach getspecific join
               key_create key_delete mutex_lock mutex_unlock once rwlock_rdlock rwlock_unlock
               rwlock_wrlock setspecific)
    target_link_options(cuvet PRIVATE LINKER:--undefined=pthread_${name})
  endforeach()
endif()
if(CUVET_PACKAGE)
  include(cmake/Package.cmake)
else()
  # libstdc++ can add more than 10 MB of debug information, which `fleet` would send to each node.
  target_link_options(cuvet PRIVATE $<$<CONFIG:Release>:-Wl,--strip-debug>)
  install(TARGETS cuvet)
endif()

enable_testing()
add_subdirectory(tests)
