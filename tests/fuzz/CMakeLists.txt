# libFuzzer programs, which need Clang. .ci/fuzz builds and runs them.
cmake_minimum_required(VERSION 3.24)
project(gradwood_fuzz LANGUAGES CXX)

set(root ${PROJECT_SOURCE_DIR}/../..)
set(BUILD_SHARED_LIBS OFF CACHE BOOL "")
set(GRADWOOD_SANITIZE address,undefined,float-cast-overflow,fuzzer-no-link CACHE STRING "")
add_subdirectory(${root} library)

file(GLOB explain_sources ${root}/cpp/explain/*.cpp)
target_sources(gradwood PRIVATE ${explain_sources})

foreach(name model_file c_api)
  add_executable(${name} ${name}.cpp)
  target_compile_features(${name} PRIVATE cxx_std_17)
  target_include_directories(${name} PRIVATE ${root}/cpp)
  target_compile_definitions(${name} PRIVATE FORMATS="${root}/tests/formats/")
  target_compile_options(${name} PRIVATE -fsanitize=address,fuzzer)
  target_link_options(${name} PRIVATE -fsanitize=address,undefined,fuzzer)
  target_link_libraries(${name} PRIVATE gradwood)
endforeach()
