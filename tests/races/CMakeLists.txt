# nsmc under ThreadSanitizer, which tools/races.sh builds and runs. Only the code that threads share is compiled
# again; the rest comes from the ordinary libraries.
set(patterns runtime/* runtime/device/* runtime/device/cpu/* runtime/feeding/* runtime/training/*
    runtime/prediction/* runtime/data/store runtime/data/dataset tools/generators/* tools/nsmc/main
    tools/nsmc/progress)
list(TRANSFORM patterns REPLACE "(.+)" "${PROJECT_SOURCE_DIR}/\\1.c")
file(GLOB threaded_sources CONFIGURE_DEPENDS ${patterns})
add_executable(nsmc_tsan ${threaded_sources} glib_order.c)
target_compile_options(nsmc_tsan PRIVATE -O1 -fsanitize=thread)
target_link_libraries(nsmc_tsan PRIVATE nsm_commands PkgConfig::KISSFFT)

set(wrapped g_mutex_lock g_mutex_unlock g_cond_wait g_async_queue_push g_async_queue_pop g_once_init_enter
    g_once_init_leave g_thread_pool_new g_thread_pool_push g_thread_pool_free)
list(TRANSFORM wrapped PREPEND "LINKER:--wrap=")
target_link_options(nsmc_tsan PRIVATE -fsanitize=thread ${wrapped})
