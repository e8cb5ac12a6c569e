file(GLOB report_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.c)
add_library(nsm_report STATIC ${report_sources})
target_link_libraries(nsm_report PUBLIC nsm_runtime)
nsm_embed(nsm_report EMBEDDED_REPORT tools/report/page/*)
