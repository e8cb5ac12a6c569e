set(generated ${PROJECT_BINARY_DIR}/grammar)
file(MAKE_DIRECTORY ${generated})
bison_target(parser ${PROJECT_SOURCE_DIR}/grammar/parser.y ${generated}/parser.c
             DEFINES_FILE ${generated}/parser.h COMPILE_FLAGS "-Wall -Werror")
flex_target(lexer ${PROJECT_SOURCE_DIR}/grammar/lexer.l ${generated}/lexer.c)
add_flex_bison_dependency(lexer parser)
target_sources(nsm_compiler PRIVATE ${BISON_parser_OUTPUTS} ${FLEX_lexer_OUTPUTS})
