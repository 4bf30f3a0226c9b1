# As CMAKE_PROJECT_INCLUDE, this builds the AVX-512 kernels over the model in avx512.h, and makes
# the library believe that the CPU has them.
set(model ${CMAKE_CURRENT_LIST_DIR}/avx512.h)

function(use_model)
  foreach(isa avx512 avx512_vnni avx512_bf16)
    target_compile_options(${isa} PRIVATE -O0 -mno-avx512f -Wno-psabi -include ${model})
  endforeach()
  target_compile_definitions(avx512_bf16 PRIVATE MODEL_BF16)
  set_source_files_properties(cpp/runtime/cpu_features.cpp
    PROPERTIES COMPILE_OPTIONS "-D__builtin_cpu_supports(feature)=true")
endfunction()

cmake_language(DEFER CALL use_model)
