# As CMAKE_PROJECT_INCLUDE, this makes the library believe that the CPU has every ISA. The MODELLED
# ones are built over intrinsics.h, and amx.cpp runs the tile instructions.
set(emulation ${CMAKE_CURRENT_LIST_DIR})

function(emulate)
  foreach(isa IN LISTS MODELLED)
    target_compile_options(${isa} PRIVATE
      -O0 -mno-avx512f -Wno-psabi "SHELL:-include ${emulation}/intrinsics.h")
    if(isa MATCHES "bf16|amx")
      target_compile_definitions(${isa} PRIVATE MODEL_BF16)
    endif()
  endforeach()
  set_property(SOURCE cpp/runtime/cpu_features.cpp PROPERTY HEADER_FILE_ONLY ON)
  add_library(emulation OBJECT ${emulation}/amx.cpp ${emulation}/cpu_features.cpp)
  target_compile_options(emulation PRIVATE -mavx2 -mfma)
  target_link_libraries(_native PRIVATE emulation)
endfunction()

cmake_language(DEFER CALL emulate)
