# One program per test_*.cpp. They see only the public headers and the shared library.
find_package(Threads REQUIRED)
file(GLOB native_tests CONFIGURE_DEPENDS test_*.cpp)
foreach(source IN LISTS native_tests)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE somforge::somforge Threads::Threads)
  add_test(NAME ${name} COMMAND ${name})
endforeach()

# The linker keeps one copy of each weak symbol. If that were a kernel object's, code for a newer CPU
# would run on an older one, whatever the dispatch chose.
foreach(name baseline avx2 avx512)
  if(TARGET kernels_${name} AND NOT SOMFORGE_SANITIZE)
    add_test(NAME kernels_${name}_export_only_their_table
      COMMAND ${CMAKE_NM} -g --defined-only $<TARGET_OBJECTS:kernels_${name}>)
    set_tests_properties(kernels_${name}_export_only_their_table PROPERTIES
      PASS_REGULAR_EXPRESSION "^[^\n]*${name}_table[^\n]*\n$")
  endif()
endforeach()
