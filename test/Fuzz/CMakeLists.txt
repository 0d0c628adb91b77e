# libFuzzer programs for the readers. Each links sanitized copies of its reader's sources, which take
# the place of the ordinary ones; the rest of the code comes from the ordinary libraries.

include(CheckCXXSourceCompiles)
set(CMAKE_REQUIRED_FLAGS -fsanitize=address,undefined,fuzzer)
# A failed check is not remembered, so that installing the sanitizers is enough.
if(NOT KASURI_HAS_LIBFUZZER)
  unset(KASURI_HAS_LIBFUZZER CACHE)
endif()
check_cxx_source_compiles("extern \"C\" int LLVMFuzzerTestOneInput(char *, long) { return 0; }"
                          KASURI_HAS_LIBFUZZER)
if(NOT KASURI_HAS_LIBFUZZER)
  return()
endif()

find_package(nlohmann_json REQUIRED CONFIG)
find_package(ZLIB REQUIRED)

# The runtime and MLIR are built without RTTI and sanitizers, which vptr and function would need.
add_compile_options(-fsanitize=address,undefined,fuzzer-no-link -fno-sanitize=vptr,function
                    -fno-sanitize-recover=all -gline-tables-only)
add_link_options(-fsanitize=address,undefined,fuzzer)
set(lib ${PROJECT_SOURCE_DIR}/lib)
include_directories(${lib})
add_custom_target(kasuri-fuzzers)

# kasuri_sanitized(<library> <source under lib>...). The lint sees the ordinary copies only.
function(kasuri_sanitized library)
  list(TRANSFORM ARGN PREPEND ${lib}/)
  add_library(${library} OBJECT ${ARGN})
  set_target_properties(${library} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endfunction()

function(kasuri_fuzzer name source)
  add_executable(kasuri-fuzz-${name} ${source})
  target_link_libraries(kasuri-fuzz-${name} PRIVATE ${ARGN})
  add_dependencies(kasuri-fuzzers kasuri-fuzz-${name})
endfunction()

kasuri_sanitized(kasuri-sanitized-io Io/Array.cpp Io/Literal.cpp Io/Npy.cpp Io/Npz.cpp
                 Io/Safetensors.cpp)
target_link_libraries(kasuri-sanitized-io PUBLIC nlohmann_json::nlohmann_json ZLIB::ZLIB kasuri-cli)
target_link_options(kasuri-sanitized-io INTERFACE LINKER:--wrap=posix_memalign)
add_library(kasuri-fuzz-arrays OBJECT Arrays.cpp)
foreach(format Literal Npy Npz Safetensors)
  string(TOLOWER ${format} name)
  kasuri_fuzzer(${name} ${format}.cpp kasuri-fuzz-arrays kasuri-sanitized-io)
endforeach()
kasuri_sanitized(kasuri-sanitized-weights Runtime/WeightFiles.cpp)
target_include_directories(kasuri-sanitized-weights PUBLIC ${lib}/Runtime)
target_compile_options(kasuri-sanitized-weights PRIVATE -fno-rtti)
target_link_libraries(kasuri-sanitized-weights PUBLIC kasuri-runtime-static kasuri-module-format)
target_link_libraries(kasuri-fuzz-safetensors PRIVATE kasuri-sanitized-weights)

kasuri_sanitized(kasuri-sanitized-runtime Runtime/CallContext.cpp Runtime/Drivers/Cpu/ElfImage.cpp
                 Runtime/Module.cpp Runtime/PlanMachine.cpp Runtime/Program.cpp
                 Runtime/Reflection.cpp Runtime/Validation.cpp)
target_include_directories(kasuri-sanitized-runtime PRIVATE ${lib}/Runtime)
target_compile_options(kasuri-sanitized-runtime PRIVATE -fno-rtti)
target_link_libraries(kasuri-sanitized-runtime PUBLIC kasuri-module-format kasuri-runtime-static)
kasuri_fuzzer(ksm Module.cpp kasuri-sanitized-runtime)
target_link_options(kasuri-fuzz-ksm PRIVATE LINKER:--wrap=mprotect)

# As one unit, since they cannot use the precompiled header.
kasuri_sanitized(kasuri-sanitized-syntax Import/ParserGuard.cpp Import/Source.cpp
                 Import/SourceText.cpp
                 Import/StableHlo/AttributeSyntax.cpp Import/StableHlo/OpSyntax.cpp
                 Import/StableHlo/OpTable.cpp)
set_target_properties(kasuri-sanitized-syntax PROPERTIES UNITY_BUILD ON)
add_dependencies(kasuri-sanitized-syntax kasuri-tablegen)
target_include_directories(kasuri-sanitized-syntax SYSTEM PRIVATE ${MLIR_INCLUDE_DIRS}
                           ${LLVM_INCLUDE_DIRS})
target_compile_options(kasuri-sanitized-syntax PRIVATE -fno-exceptions)
kasuri_fuzzer(stablehlo StableHlo.cpp kasuri-sanitized-syntax kasuri-compiler)
