# As CMAKE_PROJECT_INCLUDE, this compiles the UNOPTIMISED targets, but for their OPTIMISED_FILES,
# with -O0, which is several times quicker, and with EXTRA_FLAGS. The other targets keep their
# flags, so a compiler cache knows them.
function(leave_unoptimised)
  foreach(target IN LISTS UNOPTIMISED)
    target_compile_options(${target} PRIVATE -O0 -UNDEBUG ${EXTRA_FLAGS})
  endforeach()
  set_property(SOURCE ${OPTIMISED_FILES} APPEND PROPERTY COMPILE_OPTIONS -O3)
  target_link_options(_native PRIVATE ${EXTRA_FLAGS})
  if(engine IN_LIST UNOPTIMISED)
    # Most of the time that is left would go to parsing these for each file.
    target_precompile_headers(engine PRIVATE <algorithm> <chrono> <cmath> <memory> <mutex> <vector>)
  endif()
endfunction()

cmake_language(DEFER CALL leave_unoptimised)
