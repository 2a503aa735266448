# The settings that every target of ours shares.
function(berth_configure target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PRIVATE ${berth_SOURCE_DIR} ${berth_SOURCE_DIR}/engine/include)
  target_include_directories(${target} SYSTEM PRIVATE ${berth_BINARY_DIR}/generated)
  # A fused multiply-add rounds differently, and scores must be the same on every machine.
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off
                         $<$<BOOL:${BERTH_WERROR}>:-Werror>)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    # GCC 12 gives false alarms of the first two inside std::string, and of the third in unity builds.
    target_compile_options(${target} PRIVATE -Wno-restrict -Wno-stringop-overread
                           $<$<COMPILE_LANGUAGE:CXX>:-Wno-subobject-linkage>)
    # In units this large GCC runs out of its inlining budget, and then calls even std::string's accessors.
    target_compile_options(${target} PRIVATE --param=inline-unit-growth=200)
  endif()
  if(CMAKE_CXX_COMPILER_ID MATCHES Clang)
    target_compile_options(${target} PRIVATE -Wthread-safety)
    if(BERTH_SANITIZE MATCHES address)
      # Keeping stack frames after their return is slow both to compile and to run in unoptimised code.
      target_compile_options(${target} PRIVATE -fsanitize-address-use-after-return=never)
    endif()
  endif()
  if(BERTH_SANITIZE)
    target_compile_options(${target} PRIVATE -fsanitize=${BERTH_SANITIZE} -fno-sanitize-recover=all)
    target_compile_definitions(${target} PRIVATE BERTH_SANITIZED)
    target_link_options(${target} PUBLIC -fsanitize=${BERTH_SANITIZE})
  endif()
  set_target_properties(${target} PROPERTIES
    CXX_EXTENSIONS OFF POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON
    UNITY_BUILD ${BERTH_UNITY} UNITY_BUILD_BATCH_SIZE 12)
  add_dependencies(${target} berth_generated)
  set_property(GLOBAL APPEND PROPERTY BERTH_TARGETS ${target})
endfunction()

# berth_room(name folder USES rooms... LINKS libraries...): a library of the sources that lie directly in the folder.
# They may include the headers of the rooms in USES and of no others, and must include some header of each: so the
# arrows that are declared are the real ones. The public headers, "berth/...", are open to every room.
# A COLD room is not where time goes, and is built for size: on a small site, most of the memory in use is code.
function(berth_room name folder)
  cmake_parse_arguments(room "COLD" "" "USES;LINKS" ${ARGN})
  get_filename_component(folder ${folder} ABSOLUTE)
  file(RELATIVE_PATH path ${berth_SOURCE_DIR} ${folder})
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc ${folder}/*.h)
  list(FILTER sources EXCLUDE REGEX /main.cc$)
  add_library(berth_${name} STATIC ${sources})
  berth_configure(berth_${name})
  set_target_properties(berth_${name} PROPERTIES LINKER_LANGUAGE CXX BERTH_ROOM_PATH ${path})
  target_link_libraries(berth_${name} PUBLIC ${room_LINKS})
  if(room_COLD AND CMAKE_BUILD_TYPE STREQUAL Release)
    target_compile_options(berth_${name} PRIVATE -Os)
  endif()

  set(below ${name})
  set(allowed "")
  foreach(used ${room_USES})
    target_link_libraries(berth_${name} PUBLIC berth_${used})
    get_target_property(through berth_${used} BERTH_ROOMS_BELOW)
    list(APPEND below ${through})
    get_target_property(used_path berth_${used} BERTH_ROOM_PATH)
    list(APPEND allowed ${used_path})
  endforeach()
  list(REMOVE_DUPLICATES below)
  set_target_properties(berth_${name} PROPERTIES BERTH_ROOMS_BELOW "${below}" BERTH_HEADERS common)
  if(cluster IN_LIST below AND path MATCHES ^engine/)
    set_target_properties(berth_${name} PROPERTIES BERTH_HEADERS engine)
  endif()

  set(unused ${allowed})
  foreach(source ${sources})
    file(STRINGS ${source} includes REGEX "^#include \"(engine|schema|storage|tools)/")
    foreach(line ${includes})
      string(REGEX REPLACE "^#include \"(.*)/[^/]*\".*" "\\1" included "${line}")
      if(NOT included STREQUAL path AND NOT included IN_LIST allowed)
        message(SEND_ERROR "${source} includes from ${included}, which is not among the USES of room ${name}")
      endif()
      list(REMOVE_ITEM unused ${included})
    endforeach()
  endforeach()
  if(unused)
    message(SEND_ERROR "Room ${name} USES ${unused}, and includes nothing from there")
  endif()
endfunction()
