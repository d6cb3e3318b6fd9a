set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "$<1:${CMAKE_CURRENT_BINARY_DIR}>")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")

add_executable(short_launches short_launches.cu)
chunked_embed_ptx(short_launches)

add_library(launch_report MODULE launch_report.cpp ../launch_timer.cpp)
target_include_directories(launch_report PRIVATE ..)
target_include_directories(launch_report SYSTEM PRIVATE "${CHUNKED_CUPTI_INCLUDE_DIR}")
target_link_libraries(launch_report PRIVATE chunked::chunked "${CHUNKED_CUPTI_LIBRARY}")

add_executable(launcher_benchmarks main.cpp)
target_link_libraries(launcher_benchmarks PRIVATE benchmark::benchmark)
add_dependencies(launcher_benchmarks chunked-run launch_report short_launches)
configure_file(training.py . COPYONLY)
configure_file("${PROJECT_SOURCE_DIR}/tests/launcher/python/frameworks.py" . COPYONLY)
