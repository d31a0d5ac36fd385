# The whole engine, as a static library.
cmake_path(SET cpp NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../cpp)
file(GLOB engine_sources CONFIGURE_DEPENDS ${cpp}/*/*.cpp)
list(FILTER engine_sources EXCLUDE REGEX "/cpp/(bindings/[^/]*|capi/[^/]*|core/workers.cpp)$")
set(GRADWOOD_WORKERS ${cpp}/core/workers.cpp CACHE FILEPATH "A benchmark may bring its own threading")

add_library(gradwood_engine STATIC ${engine_sources} ${GRADWOOD_WORKERS})
target_include_directories(gradwood_engine PUBLIC ${cpp})

find_package(Threads REQUIRED)
target_link_libraries(gradwood_engine PRIVATE Threads::Threads)
find_package(OpenMP COMPONENTS CXX)
if(OpenMP_CXX_FOUND)
  target_link_libraries(gradwood_engine PRIVATE OpenMP::OpenMP_CXX)
else()
  message(WARNING "OpenMP was not found, so Gradwood will use one thread")
endif()
