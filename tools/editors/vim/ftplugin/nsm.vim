" Settings for the .nsm files of nsmc.
if exists('b:did_ftplugin')
  finish
endif
let b:did_ftplugin = 1

setlocal comments=:# commentstring=#\ %s
setlocal autoindent expandtab shiftwidth=2 softtabstop=2
setlocal suffixesadd=.nsm

" Formats the buffer; if it has an error, shows that and changes nothing.
function! s:Format() abort
  let formatted = systemlist('nsmc fmt -', getline(1, '$'))
  if v:shell_error
    echohl ErrorMsg | echo join(formatted, "\n") | echohl None
  elseif formatted !=# getline(1, '$')
    call setline(1, formatted)
    silent! call deletebufline('%', len(formatted) + 1, '$')
  endif
endfunction
command! -buffer NsmFormat call s:Format()

let b:undo_ftplugin = 'setlocal comments< commentstring< autoindent< expandtab< shiftwidth< softtabstop<'
      \ . ' suffixesadd< | delcommand NsmFormat'
