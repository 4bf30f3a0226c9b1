cmake_minimum_required(VERSION 3.26)
project(tilework LANGUAGES C CXX)

option(TILEWORK_WERROR "Treat compiler warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${TILEWORK_WERROR})

include_directories(cpp)
# Kernels fuse multiplies and adds by name only, so that every path rounds alike.
add_compile_options(-Wall -Wextra -ffp-contract=off -fno-math-errno)

string(REGEX MATCH "^(x86_64|AMD64|amd64)$" is_x86 ${CMAKE_SYSTEM_PROCESSOR})
include(third_party/cpuinfo.cmake)
find_package(Threads REQUIRED)
file(GLOB engine_sources CONFIGURE_DEPENDS cpp/opencl/*.cpp cpp/operators/*.cpp cpp/runtime/*.cpp)
add_library(engine STATIC ${engine_sources})
# GCC would load pairs of fields that it has only just stored one by one, which stalls.
target_compile_options(engine PRIVATE -fno-tree-slp-vectorize)
target_include_directories(engine SYSTEM PUBLIC third_party/OpenCL-Headers)
target_link_libraries(engine PUBLIC cpuinfo Threads::Threads ${CMAKE_DL_LIBS})

# Compiles one file of microkernels, and the kernel bodies unless it borrows an earlier ISA's, into
# the namespace of an ISA. Its flags reach no other code.
file(GLOB kernel_sources CONFIGURE_DEPENDS cpp/kernels/*.cpp)
function(add_isa isa)
  cmake_parse_arguments(ISA "GEMM_ONLY" "SIMD;GEMM" "FLAGS" ${ARGN})
  if(ISA_GEMM_ONLY)
    set(kernel_sources cpp/kernels/epilogue.cpp)
  endif()
  add_library(${isa} OBJECT ${kernel_sources} cpp/kernels/gemm/${ISA_GEMM}.cpp)
  target_compile_definitions(${isa} PRIVATE TW_ISA=${isa} TW_SIMD_HEADER="simd/${ISA_SIMD}.h")
  # Kernels throw nothing, and paths for unwinding would put moves into their loops.
  target_compile_options(${isa} PRIVATE ${ISA_FLAGS} -fno-exceptions)
  # An inner loop that happens to touch one more cache line is about 3% slower.
  target_compile_options(${isa} PRIVATE -falign-loops=64)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # GCC 12 takes the undefined vectors in its own intrinsics for faults.
    target_compile_options(${isa} PRIVATE -Wno-uninitialized -Wno-maybe-uninitialized)
    # Scheduling before register allocation hoists loads until a full tile spills.
    target_compile_options(${isa} PRIVATE -fno-schedule-insns)
  endif()
  target_sources(engine PRIVATE $<TARGET_OBJECTS:${isa}>)
endfunction()

# GCC would carry each integer sum round its loop as floats too, with a move each way.
set_source_files_properties(
  cpp/kernels/gemm/vnni.cpp cpp/kernels/gemm/neon_dot.cpp cpp/kernels/gemm/neon_i8mm.cpp
  PROPERTIES COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-fno-tree-pre>)

add_isa(scalar SIMD scalar GEMM scalar)
if(is_x86 AND CMAKE_SIZEOF_VOID_P EQUAL 8)
  set(avx2_flags -mavx2 -mfma -mf16c)
  set(avx512_flags ${avx2_flags} -mavx512f -mavx512bw -mavx512dq -mavx512vl)
  add_isa(avx2 SIMD avx2 GEMM avx2 FLAGS ${avx2_flags})
  add_isa(avx_vnni GEMM_ONLY SIMD avx2 GEMM vnni FLAGS ${avx2_flags} -mavxvnni)
  add_isa(avx512 SIMD avx512 GEMM avx512 FLAGS ${avx512_flags})
  add_isa(avx512_vnni GEMM_ONLY SIMD avx512 GEMM vnni FLAGS ${avx512_flags} -mavx512vnni)
  add_isa(avx512_bf16 SIMD avx512 GEMM avx512_bf16 FLAGS ${avx512_flags} -mavx512bf16)
  add_isa(amx GEMM_ONLY SIMD avx512 GEMM amx
    FLAGS ${avx512_flags} -mavx512vnni -mavx512bf16 -mamx-tile -mamx-int8 -mamx-bf16)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$" AND CMAKE_SIZEOF_VOID_P EQUAL 8)
  add_isa(neon SIMD neon GEMM neon)
  add_isa(neon_dot GEMM_ONLY SIMD neon GEMM neon_dot FLAGS -march=armv8.2-a+dotprod)
  add_isa(neon_fhm GEMM_ONLY SIMD neon GEMM neon_fhm FLAGS -march=armv8.2-a+fp16fml)
  add_isa(neon_i8mm GEMM_ONLY SIMD neon GEMM neon_i8mm FLAGS -march=armv8.2-a+dotprod+i8mm)
  add_isa(neon_bf16 SIMD neon GEMM neon_bf16 FLAGS -march=armv8.2-a+bf16)
else()
  message(FATAL_ERROR "Tilework needs a 64-bit x86 or Arm system; this is "
    "${CMAKE_SYSTEM_PROCESSOR} with ${CMAKE_SIZEOF_VOID_P}-byte pointers. "
    "On a Raspberry Pi 3 or later, install the 64-bit operating system.")
endif()

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 3 CONFIG REQUIRED)
file(GLOB binding_sources CONFIGURE_DEPENDS cpp/bindings/*.cpp)
# No link-time optimisation: it could move code between ISAs.
pybind11_add_module(_native NO_EXTRAS ${binding_sources})
# Parsing pybind11 once takes a fraction of the time.
set_target_properties(_native PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_link_libraries(_native PRIVATE engine)
install(TARGETS _native LIBRARY DESTINATION tilework)
install(DIRECTORY kernels DESTINATION tilework)
