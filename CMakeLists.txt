cmake_minimum_required(VERSION 3.24)

file(STRINGS pyproject.toml version_line REGEX "^version = ")
string(REGEX MATCH "[0-9.]+" version "${version_line}")
project(gradwood VERSION ${version} LANGUAGES CXX)

include(cmake/flags.cmake)

# pip builds the Python module, and CMake by itself the C library.
if(SKBUILD)
  include(cmake/python.cmake)
else()
  include(cmake/library.cmake)
endif()
