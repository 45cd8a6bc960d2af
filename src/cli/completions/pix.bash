# shellcheck shell=bash
# In ~/.bashrc: source <(pix completions bash)
_pix() {
  local typed=${2-} words=() word value
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    # Bash splits --flag=value into three words.
    [[ $word == = ]] || words+=("$word")
  done
  COMPREPLY=()
  while IFS=$'\t' read -r value _; do
    # Inside a quotation, bash inserts the text as it is.
    [[ ${COMP_WORDS[COMP_CWORD]} == [\"\']* ]] || printf -v value %q "$value"
    COMPREPLY+=("$value")
  done < <(pix completions --complete "${words[@]}" "${typed//\\/}" 2>/dev/null)
}
complete -o default -F _pix pix
