" Syntax highlighting for the .nsm files of nsmc.
if exists('b:current_syntax')
  finish
endif

syntax match nsmOperator /\v\.\.\.|:\=|!\=|[-+*/%^<>=]/
syntax match nsmNumber /\v\w@1<!(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?/
syntax match nsmCall /\v<[a-z_]\w*\ze\(/
syntax match nsmBlock /\v<[A-Z]\w*\ze\(/

" A builtin's name may be a variable's or a member's too.
syntax match nsmBuiltin /\v(\w\.)@2<!<(abs|amax|at_intervals|broadcast|concat|correlate)\ze\(/
syntax match nsmBuiltin /\v(\w\.)@2<!<(correlate_transposed|cos|einsum|erf|exp|flip|floor|grad|iota)\ze\(/
syntax match nsmBuiltin /\v(\w\.)@2<!<(is_list|iterate|len|log|max|min|pad|permute|random|range|rank)\ze\(/
syntax match nsmBuiltin /\v(\w\.)@2<!<(rearrange|require|reshape|scatter_add|select|shape|sigmoid|sin)\ze\(/
syntax match nsmBuiltin /\v(\w\.)@2<!<(slice|sqrt|step|stop_gradient|sum|take|tanh|total_steps|zip)\ze\(/

syntax keyword nsmKeyword and else for if in not or return
syntax keyword nsmDeclaration fn
syntax keyword nsmConstant false none true

" These can also be names, so their neighbours decide.
syntax match nsmDeclaration /\v((^|[{;])\s*)@<=<(block|const|data|import|model|param|sample|state)\ze\s+((and|else|for|if|in|or)>)@!(\w|")/
syntax match nsmDeclaration /\v^train>\ze\s*(\w|\()/
syntax match nsmKeyword /\v((^|[{;])\s*)@<=<minimize>\ze\s*[^ \t=,:]/
syntax match nsmKeyword /\v((\w|[])"])\s+)@<=(from|like|over|with)>\ze\s*(\w|[([]|$)/

syntax match nsmComment /#.*/ contains=@Spell
syntax region nsmString start=/"/ end=/"/ end=/$/ contains=nsmBadEscape,nsmEscape,nsmSplice
syntax region nsmSplice contained matchgroup=nsmEscape start=/{/ end=/}/ end=/$/ contains=@nsmCode
syntax region nsmBraces contained start=/{/ end=/}/ end=/$/ contains=@nsmCode
syntax match nsmBadEscape contained /\\./
syntax match nsmEscape contained /\\[nt"\\]\|{{\|}}/
syntax cluster nsmCode contains=nsmOperator,nsmNumber,nsmCall,nsmBlock,nsmBuiltin,nsmKeyword,nsmDeclaration,
      \nsmConstant,nsmString,nsmBraces

highlight default link nsmOperator Operator
highlight default link nsmNumber Number
highlight default link nsmCall Function
highlight default link nsmBlock Type
highlight default link nsmBuiltin Special
highlight default link nsmKeyword Keyword
highlight default link nsmDeclaration Define
highlight default link nsmConstant Constant
highlight default link nsmComment Comment
highlight default link nsmString String
highlight default link nsmEscape SpecialChar
highlight default link nsmBadEscape Error

let b:current_syntax = 'nsm'
