# Three programs outside the library, built against an installed somforge.
cmake_minimum_required(VERSION 3.20)
project(somforge_consumers LANGUAGES C CXX)

find_package(somforge 0.1 REQUIRED)
add_compile_options(-Wall -Wextra -Werror)

add_executable(from_c from_c.c)
set_target_properties(from_c PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_compile_options(from_c PRIVATE -pedantic)
target_link_libraries(from_c PRIVATE somforge::somforge)

add_executable(from_cpp from_cpp.cpp)
target_link_libraries(from_cpp PRIVATE somforge::somforge)

find_package(Python COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG)
if(pybind11_FOUND)
  pybind11_add_module(extension NO_EXTRAS extension.cpp)
  target_link_libraries(extension PRIVATE somforge::somforge)
endif()
