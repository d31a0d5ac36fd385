# The whole engine, as a Python module.
file(GLOB engine_sources CONFIGURE_DEPENDS cpp/*/*.cpp)
list(FILTER engine_sources EXCLUDE REGEX "/cpp/(bindings|capi)/[^/]*$")
file(GLOB binding_sources CONFIGURE_DEPENDS cpp/bindings/*.cpp)

add_library(gradwood_engine STATIC ${engine_sources})
target_include_directories(gradwood_engine PUBLIC cpp)

find_package(Threads REQUIRED)
target_link_libraries(gradwood_engine PRIVATE Threads::Threads)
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
