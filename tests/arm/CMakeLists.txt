# The engine for ARM64, in a program that test_arm.py runs under QEMU.
cmake_minimum_required(VERSION 3.24)
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
project(gradwood_arm LANGUAGES CXX)

include(../../cmake/flags.cmake)
include(../../cmake/engine.cmake)
add_executable(train train.cpp)
target_link_libraries(train PRIVATE gradwood_engine)
