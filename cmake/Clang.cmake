# Toolchain file: Clang 22 with the C++ library of the `g++` on PATH. By default Clang would use the
# library of the GCC in /usr, which may be older.
set(CMAKE_CXX_COMPILER clang++-22)
execute_process(COMMAND g++ -print-libgcc-file-name OUTPUT_VARIABLE libgcc COMMAND_ERROR_IS_FATAL ANY)
cmake_path(GET libgcc PARENT_PATH gcc_directory)
set(CMAKE_CXX_COMPILER_ARG1 --gcc-install-dir=${gcc_directory})
