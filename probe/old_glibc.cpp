// Lets a probe built with a new glibc run on an old one. The linker would bind each call to the
// newest version of its symbol, so CMakeLists.txt redirects the few symbols with several versions
// to the oldest. tests/packages runs the result on a real glibc 2.17.

#include <cstddef>
#include <cstdlib>
#include <span>
#include <string>

#ifdef __x86_64__
#define FIRST_GLIBC "GLIBC_2.2.5"
#else
#define FIRST_GLIBC "GLIBC_2.17"
#endif

// NOLINTBEGIN(*-reserved-identifier, *-identifier-naming, *-avoid-c-arrays, *-std-namespace-*,
// *-variadic-*)
extern "C" {

#define OLDEST(result, name, ...)    \
  result oldest_##name(__VA_ARGS__); \
  asm(".symver oldest_" #name ", " #name "@" FIRST_GLIBC)

using MainFunction = int(int, char**, char**);
using Constructor = void(int, char**, char**);
extern Constructor* const __init_array_start[];
extern Constructor* const __init_array_end[];

OLDEST(void*, dlopen, const char*, int);
OLDEST(void*, dlsym, void*, const char*);
OLDEST(char*, dlerror);
OLDEST(void*, memcpy, void*, const void*, size_t);
OLDEST(int, __libc_start_main, MainFunction*, int, char**, Constructor*, void*, void*, void*);

void* __wrap_dlopen(const char* path, int flags) {
  return oldest_dlopen(path, flags);
}
void* __wrap_dlsym(void* library, const char* name) {
  return oldest_dlsym(library, name);
}
char* __wrap_dlerror() {
  return oldest_dlerror();
}
void* __wrap_memcpy(void* to, const void* from, size_t size) {
  return oldest_memcpy(to, from, size);
}

// Before glibc 2.34, the executable had to run its own constructors.
int __wrap___libc_start_main(MainFunction* main_function, int argc, char** argv,
                             Constructor* /*init*/, void* finalizer, void* loader_finalizer,
                             void* stack_end) {
  const auto run_constructors = [](int count, char** arguments, char** environment) {
    for (Constructor* constructor : std::span(&__init_array_start[0], &__init_array_end[0])) {
      constructor(count, arguments, environment);
    }
  };
  return oldest___libc_start_main(main_function, argc, argv, run_constructors, finalizer,
                                  loader_finalizer, stack_end);
}

}  // extern "C"

// libstdc++'s definitions of these would link its unwinder, which needs glibc 2.35. The probe
// catches no exceptions, so throwing would also abort it.
void* operator new(size_t size) {
  void* const memory = std::malloc(size == 0 ? 1 : size);
  if (memory == nullptr) std::abort();
  return memory;
}
void operator delete(void* memory) noexcept {
  std::free(memory);
}
void operator delete(void* memory, size_t /*size*/) noexcept {
  std::free(memory);
}

namespace std {
// From GCC 13 on, some members would otherwise be linked from libstdc++.
template class basic_string<char>;

// Weak, so that linking still succeeds if libstdc++'s definitions are also pulled in.
[[gnu::weak]] void __throw_bad_alloc() {
  abort();
}
[[gnu::weak]] void __throw_bad_array_new_length() {
  abort();
}
[[gnu::weak]] void __throw_length_error(const char* /*what*/) {
  abort();
}
[[gnu::weak]] void __throw_logic_error(const char* /*what*/) {
  abort();
}
[[gnu::weak]] void __throw_out_of_range_fmt(const char* /*format*/, ...) {
  abort();
}
}  // namespace std
// NOLINTEND(*-reserved-identifier, *-identifier-naming, *-avoid-c-arrays, *-std-namespace-*,
// *-variadic-*)
