# A project of its own: configure it with -DCMAKE_PREFIX_PATH set to where manychain is installed.
cmake_minimum_required(VERSION 4.4)
project(dose_response LANGUAGES CXX)

find_package(manychain 0.1 REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)

add_executable(dose-response dose_response.cpp)
target_link_libraries(dose-response PRIVATE manychain::manychain Eigen3::Eigen)
