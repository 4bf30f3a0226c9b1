# As CMAKE_PROJECT_INCLUDE, this spares a cross build a fifth of its time. The scalar kernels are
# portable, and the host's own build tests them with optimisation.
cmake_language(DEFER CALL target_compile_options scalar PRIVATE -O0)
