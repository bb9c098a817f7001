# The target cuvet_data compiles data/*.toml to C++ in CUVET_GENERATED_DIRECTORY.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter)

set(CUVET_GENERATED_DIRECTORY ${PROJECT_BINARY_DIR}/generated)
set(CUVET_DATA_SOURCE ${CUVET_GENERATED_DIRECTORY}/data/tables.cpp)

block()
  set(data_directory ${PROJECT_SOURCE_DIR}/data)
  file(GLOB inputs CONFIGURE_DEPENDS ${data_directory}/*.toml ${PROJECT_SOURCE_DIR}/tools/compile_data/*.py)
  # The generator does not rewrite an unchanged file, so a stamp records when it last ran.
  set(stamp ${CUVET_GENERATED_DIRECTORY}/data.stamp)
  add_custom_command(
    OUTPUT ${stamp}
    BYPRODUCTS ${CUVET_DATA_SOURCE} ${CUVET_GENERATED_DIRECTORY}/data/tables.hpp
               ${CUVET_GENERATED_DIRECTORY}/data/ids.hpp
    COMMAND Python::Interpreter -B -m compile_data ${data_directory} ${CUVET_GENERATED_DIRECTORY}
    COMMAND ${CMAKE_COMMAND} -E touch ${stamp}
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/tools
    # The directory's modification time detects a deleted table.
    DEPENDS ${inputs} ${data_directory}
    COMMENT "Compiling data/*.toml"
    VERBATIM)
  add_custom_target(cuvet_data DEPENDS ${stamp})
endblock()
