add_executable(kasuri-math-sweep Accuracy.cpp Kernel.cpp Main.cpp)
target_link_libraries(kasuri-math-sweep PRIVATE kasuri-runtime ${CMAKE_DL_LIBS})
add_dependencies(kasuri-math-sweep kasuri-compiler)
