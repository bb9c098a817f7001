# Links only the C library dynamically, and never a sanitizer, so that it runs on any machine.
add_executable(cuvet_probe main.cpp list.cpp live.cpp matmul.cpp)
target_compile_options(cuvet_probe PRIVATE -O2)
target_link_libraries(cuvet_probe PRIVATE ${CMAKE_DL_LIBS})
target_link_options(cuvet_probe PRIVATE -s -static-libstdc++ -static-libgcc -Wl,--gc-sections
                    -Wl,--as-needed -Wl,--exclude-libs,ALL)

# old_glibc.cpp lets it run on a glibc older than the build machine's.
include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__GLIBCXX__ cstddef HAVE_LIBSTDCXX)
check_cxx_symbol_exists(__GLIBC__ features.h HAVE_GLIBC)
if(HAVE_GLIBC AND HAVE_LIBSTDCXX AND CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|aarch64)$")
  target_sources(cuvet_probe PRIVATE old_glibc.cpp)
  target_compile_options(cuvet_probe PRIVATE -fno-exceptions -U_FORTIFY_SOURCE)
  foreach(symbol dlopen dlsym dlerror memcpy __libc_start_main)
    target_link_options(cuvet_probe PRIVATE -Wl,--wrap=${symbol})
  endforeach()
  # These libraries are empty since glibc 2.34. Before that, libdl has dlopen, and the driver needs
  # libpthread loaded at start-up. Both must precede libc, which the symbol versions refer to.
  target_link_libraries(cuvet_probe PRIVATE
                        -Wl,--push-state,--no-as-needed,-l:libdl.so.2,-l:libpthread.so.0,--pop-state)
endif()
