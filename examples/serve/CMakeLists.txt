cmake_minimum_required(VERSION 3.24)
project(serve LANGUAGES C)

find_package(gradwood REQUIRED)
find_package(Threads REQUIRED)
add_executable(serve serve.c)
target_link_libraries(serve PRIVATE gradwood::gradwood Threads::Threads)
