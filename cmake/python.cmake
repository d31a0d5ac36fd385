# The engine as a Python module.
include(cmake/engine.cmake)
file(GLOB binding_sources CONFIGURE_DEPENDS cpp/bindings/*.cpp)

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
