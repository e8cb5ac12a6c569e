# What this folder's tests share. They open libnsm by its path, as they do each exported model.
file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(nsm_test_embedding STATIC ${support_sources})
target_link_libraries(nsm_test_embedding PUBLIC nsm_test_gpu)
target_compile_definitions(nsm_test_embedding PRIVATE LIBNSM_PATH="$<TARGET_FILE:nsm>")
add_dependencies(nsm_test_embedding nsm)
