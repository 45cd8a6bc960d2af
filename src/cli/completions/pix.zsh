#compdef pix
# In ~/.zshrc, after compinit: source <(pix completions zsh)
_pix() {
  local line value
  local -a items
  for line in ${(f)"$(pix completions --complete "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" 2>/dev/null)"}; do
    value=${${${line%%$'\t'*}//\\/\\\\}//:/\\:}
    items+=("$value${${line#*$'\t'}:+:${line#*$'\t'}}")
  done
  _describe pix items || _files
}
if [[ ${funcstack[1]} == _pix ]]; then _pix "$@"; else compdef _pix pix; fi
