cmake_minimum_required(VERSION 3.20)
project(somforge VERSION 0.1.0 LANGUAGES CXX)

option(SOMFORGE_PYTHON "Build the Python extension" OFF)
option(SOMFORGE_TESTS "Build the native tests" ON)
option(SOMFORGE_OPENMP "Use OpenMP if the compiler has it" ON)

set(SOMFORGE_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra -fno-math-errno)
if(SOMFORGE_SANITIZE)
  add_compile_options(-fsanitize=${SOMFORGE_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${SOMFORGE_SANITIZE})
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS cpp/src/*.cpp)
list(FILTER sources EXCLUDE REGEX "/cpp/src/kernels/")
add_library(somforge SHARED ${sources})
add_library(somforge::somforge ALIAS somforge)
target_include_directories(somforge
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/cpp/include> $<INSTALL_INTERFACE:include>
  PRIVATE cpp/src)
target_compile_features(somforge PUBLIC cxx_std_20)
set_source_files_properties(cpp/src/c_api/boundary.cpp PROPERTIES
  COMPILE_DEFINITIONS SOMFORGE_VERSION="${PROJECT_VERSION}")
if(NOT APPLE)
  # nodelete: the worker threads run this library's code until the process exits.
  target_link_options(somforge PRIVATE LINKER:-z,nodelete
    LINKER:--version-script=${PROJECT_SOURCE_DIR}/cpp/exports.map)
  set_target_properties(somforge PROPERTIES LINK_DEPENDS ${PROJECT_SOURCE_DIR}/cpp/exports.map)
endif()

if(SOMFORGE_OPENMP)
  find_package(OpenMP COMPONENTS CXX)
  if(OpenMP_CXX_FOUND)
    target_link_libraries(somforge PRIVATE OpenMP::OpenMP_CXX)
  endif()
endif()

# The kernels are written once and compiled per instruction set; the library picks one at run time.
function(add_kernels name)
  add_library(kernels_${name} OBJECT cpp/src/kernels/kernel_table.cpp)
  target_include_directories(kernels_${name} PRIVATE cpp/include cpp/src)
  target_compile_definitions(kernels_${name} PRIVATE SOMFORGE_TABLE=${name}_table)
  target_compile_options(kernels_${name} PRIVATE -ftree-vectorize -ffp-contract=fast ${ARGN})
  if(NOT SOMFORGE_SANITIZE)
    target_compile_options(kernels_${name} PRIVATE -O2)
  endif()
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    # These versions warn about their own AVX-512 headers.
    target_compile_options(kernels_${name} PRIVATE -Wno-uninitialized -Wno-maybe-uninitialized)
  endif()
  target_sources(somforge PRIVATE $<TARGET_OBJECTS:kernels_${name}>)
endfunction()

add_kernels(baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(avx2 -mavx2 -mfma -mbmi -mbmi2)
  add_kernels(avx2 ${avx2})
  add_kernels(avx512 ${avx2} -mavx512f -mavx512dq -mavx512bw -mavx512vl -mavx512vnni)
  target_compile_definitions(somforge PRIVATE SOMFORGE_X86_KERNELS)
endif()

install(TARGETS somforge EXPORT somforge LIBRARY DESTINATION lib)
install(DIRECTORY cpp/include/ DESTINATION include)
install(EXPORT somforge NAMESPACE somforge:: FILE somforgeConfig.cmake DESTINATION lib/cmake/somforge)
include(CMakePackageConfigHelpers)
write_basic_package_version_file(somforgeConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/somforgeConfigVersion.cmake DESTINATION lib/cmake/somforge)

if(SOMFORGE_PYTHON)
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)
  file(GLOB_RECURSE bindings CONFIGURE_DEPENDS cpp/bindings/*.cpp)
  pybind11_add_module(_core NO_EXTRAS ${bindings})
  target_link_libraries(_core PRIVATE somforge)
  target_compile_options(_core PRIVATE -O1)
  # One translation unit parses pybind11 once, in a third of the time.
  set_target_properties(_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0
    INSTALL_RPATH "$<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>/lib")
  install(TARGETS _core LIBRARY DESTINATION .)
endif()

if(SOMFORGE_TESTS)
  enable_testing()
  add_subdirectory(tests/native)
endif()
