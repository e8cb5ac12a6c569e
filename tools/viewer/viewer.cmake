file(GLOB viewer_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.c)
add_library(nsm_viewer STATIC ${viewer_sources})
target_link_libraries(nsm_viewer PUBLIC nsm_compiler)
nsm_embed(nsm_viewer EMBEDDED_VIEWER tools/viewer/page/*)
