set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-pipe -Wall -Wextra -Wshadow -Wstrict-prototypes -Wformat=2
                    -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=)
if(VMSCOPE_TESTS)
  add_compile_options(-Werror)
endif()
if(VMSCOPE_SANITIZE)
  add_compile_options(-O1 -g1 -fsanitize=${VMSCOPE_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${VMSCOPE_SANITIZE})
endif()

find_package(Threads REQUIRED)
