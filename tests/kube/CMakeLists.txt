if(NOT TARGET berth_program OR NOT BERTH_WITH_HTTP)
  return()
endif()

berth_test(kube LINKS berth_kube berth_runtime)

find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)
berth_program_path(program berth_program)
foreach(suite kubeconfig protocol extenders read_only cluster)
  add_test(NAME kube_${suite}
           COMMAND ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_${suite}.py)
  set_tests_properties(kube_${suite} PROPERTIES
    ENVIRONMENT "BERTH=${program};BERTH_SANITIZE=${BERTH_SANITIZE};PYTHONPATH=${berth_SOURCE_DIR}" SKIP_RETURN_CODE 77 TIMEOUT 600)
endforeach()
add_test(NAME kube_soak COMMAND ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/soak.py --seconds 20)
set_tests_properties(kube_soak PROPERTIES
  ENVIRONMENT "BERTH=${program};PYTHONPATH=${berth_SOURCE_DIR}" SKIP_RETURN_CODE 77 TIMEOUT 600)
set_tests_properties(kube_cluster kube_soak PROPERTIES LABELS control-plane)
