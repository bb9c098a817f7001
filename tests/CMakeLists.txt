# Nothing here is part of the default build target; CTest builds what it runs.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# Compiles `target` as one translation unit.
function(configure_test_target target)
  if(NOT CUVET_UNITY STREQUAL "files")
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  endif()
endfunction()

# The unit tests replay tests/fuzz/cases, so they link the fuzz targets too.
file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/*.cpp)
add_library(fuzz_targets STATIC EXCLUDE_FROM_ALL ${fuzz_sources})
target_include_directories(fuzz_targets PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(fuzz_targets PUBLIC cuvet_core)
configure_test_target(fuzz_targets)
if(CUVET_FUZZ)
  add_executable(fuzzer fuzz/libfuzzer.cpp)
  target_link_libraries(fuzzer PRIVATE fuzz_targets -fsanitize=fuzzer)
endif()

find_package(GTest QUIET)
if(GTest_FOUND)
  file(GLOB_RECURSE unit_sources CONFIGURE_DEPENDS unit/*.cpp)
  add_executable(unit_tests EXCLUDE_FROM_ALL ${unit_sources})
  target_include_directories(unit_tests PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_definitions(unit_tests PRIVATE SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_link_libraries(unit_tests PRIVATE cuvet_core fuzz_targets GTest::gtest_main)
  configure_test_target(unit_tests)
endif()

# Without GoogleTest, this test fails because its target does not exist.
add_test(NAME build COMMAND ${CMAKE_COMMAND} --build ${PROJECT_BINARY_DIR} --target cuvet unit_tests)
set_tests_properties(build PROPERTIES FIXTURES_SETUP executables)

add_test(NAME unit COMMAND ${PROJECT_BINARY_DIR}/unit_tests --gtest_brief=1)

set(CUVET_TEST_PYTHON /usr/bin/python3 CACHE FILEPATH "A Python that has pytest and pytest-xdist")
add_test(NAME cli
         COMMAND ${CMAKE_COMMAND} -E env CUVET=$<TARGET_FILE:cuvet>
                 ${CUVET_TEST_PYTHON} -m pytest -q -n auto --dist loadfile tests/cli
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(unit cli PROPERTIES FIXTURES_REQUIRED executables)
