# How every part is compiled.
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release)
endif()

option(GRADWOOD_WERROR "Treat compiler warnings as errors" OFF)
set(GRADWOOD_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${GRADWOOD_WERROR})
# Link-time optimisation gains nothing here, and would make every rebuild slow.
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)

if(MSVC)
  add_compile_options(/W3 /utf-8 /fp:precise)
else()
  # A fused multiply-add rounds differently, so models would depend on the instruction set.
  # Without traps and errno, the compiler may vectorise conditions and square roots.
  add_compile_options(-ffp-contract=off -fno-trapping-math -fno-math-errno)
  add_compile_options(-Wall -Wextra -Wconversion -Wshadow)
endif()

if(GRADWOOD_SANITIZE)
  add_compile_options(-fsanitize=${GRADWOOD_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${GRADWOOD_SANITIZE})
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
endif()
