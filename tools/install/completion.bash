# shellcheck shell=bash
# Completes nsmc's commands, options and their choices. It reads them from nsmc's own help.

# _nsmc_offer PREFIX: the lines of the input that begin with it.
_nsmc_offer() {
  local word
  while read -r word; do
    [[ $word != "$1"* || " ${COMPREPLY[*]} " == *" $word "* ]] || COMPREPLY+=("$word")
  done
}

_nsmc() {
  local nsmc=${1/#\~/$HOME} current=${COMP_WORDS[COMP_CWORD]} typed="${COMP_WORDS[*]:1:COMP_CWORD-1}" command
  local -a words next=()
  COMPREPLY=()
  typed=${typed:+$typed }
  while read -r command; do
    [[ $typed != "$command "* ]] || break
    [[ $command != "$typed"* ]] || next+=("${command#"$typed"}")
  done < <("$nsmc" --help 2> /dev/null | sed -nE 's/^  ([a-z]+( [a-z]+)*) +[A-Z].*/\1/p')
  if [[ -z $command ]]; then
    [[ -n $typed ]] || next+=(--help --version)
    _nsmc_offer "$current" < <(printf '%s\n' "${next[@]%% *}" | grep .)
    return
  fi

  # Bash makes a word of the = in --option=value.
  local option=${COMP_WORDS[COMP_CWORD - 1]}
  [[ $option != = ]] || option=${COMP_WORDS[COMP_CWORD - 2]}
  [[ $current != = ]] || current=""
  read -ra words <<< "$command"
  if [[ $current == -* ]]; then
    _nsmc_offer "$current" < <("$nsmc" "${words[@]}" --help | sed -nE 's/^  (-., )?(--[a-z-]+).*/\2/p')
  elif [[ $option =~ ^--[a-z-]+$ ]]; then
    _nsmc_offer "$current" < <("$nsmc" "${words[@]}" --help |
      sed -nE "s/^  (-., )?$option(=[A-Z]+ +|=)([a-zA-Z0-9]+(\|[a-z0-9]+)+)( .*)?$/\3/p" | tr '|' '\n' | grep -v '[A-Z]')
  fi
}

complete -o default -F _nsmc nsmc
