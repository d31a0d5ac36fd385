cmake_minimum_required(VERSION 3.24)
project(gradwood VERSION ${SKBUILD_PROJECT_VERSION} LANGUAGES CXX)

option(GRADWOOD_WERROR "Treat compiler warnings as errors" OFF)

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

file(GLOB engine_sources CONFIGURE_DEPENDS cpp/*/*.cpp)
file(GLOB binding_sources CONFIGURE_DEPENDS cpp/bindings/*.cpp)
list(REMOVE_ITEM engine_sources ${binding_sources})

add_library(gradwood_engine STATIC ${engine_sources})
target_include_directories(gradwood_engine PUBLIC cpp)

find_package(OpenMP COMPONENTS CXX)
if(OpenMP_CXX_FOUND)
  target_link_libraries(gradwood_engine PRIVATE OpenMP::OpenMP_CXX)
else()
  message(WARNING "OpenMP was not found, so Gradwood will use one thread")
endif()

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)
pybind11_add_module(_core NO_EXTRAS ${binding_sources})
target_link_libraries(_core PRIVATE gradwood_engine)
if(NOT MSVC)
  # The bindings only translate, and compile much faster so.
  target_compile_options(_core PRIVATE -O1)
endif()
target_compile_definitions(_core PRIVATE GRADWOOD_VERSION="${SKBUILD_PROJECT_VERSION_FULL}")
install(TARGETS _core DESTINATION gradwood)
