# The C library, which only loads models and predicts. It has no training code and no OpenMP.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

option(BUILD_SHARED_LIBS "Build a shared library, and not a static one" ON)

file(GLOB sources CONFIGURE_DEPENDS cpp/simd/*.cpp cpp/model/*.cpp cpp/derive/*.cpp
     cpp/predict/*.cpp cpp/capi/*.cpp)
add_library(gradwood ${sources} cpp/core/buffer.cpp cpp/core/workers.cpp cpp/data/table.cpp)
target_include_directories(gradwood PRIVATE cpp INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/cpp/capi>)
target_compile_definitions(gradwood PRIVATE GRADWOOD_BUILDING GRADWOOD_VERSION="${PROJECT_VERSION}")
add_library(gradwood::gradwood ALIAS gradwood)

file(STRINGS cpp/capi/gradwood.h abi_line REGEX "^#define GRADWOOD_ABI_VERSION")
string(REGEX MATCH "[0-9]+" abi "${abi_line}")
set_target_properties(gradwood PROPERTIES SOVERSION ${abi} PUBLIC_HEADER cpp/capi/gradwood.h)
if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  target_link_options(gradwood PRIVATE LINKER:--no-undefined
                      LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)
endif()

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/gradwood)
install(TARGETS gradwood EXPORT gradwood INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT gradwood NAMESPACE gradwood:: FILE gradwoodConfig.cmake DESTINATION ${package_dir})
write_basic_package_version_file(gradwoodConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/gradwoodConfigVersion.cmake DESTINATION ${package_dir})

# The paths are relative to the file itself, so that they hold under any prefix.
file(RELATIVE_PATH include_from_pc ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/gradwood.pc.in gradwood.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/gradwood.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
