# In ~/.config/fish/config.fish: pix completions fish | source
function __pix_complete
    set -l before (commandline -opc)
    set -l typed (commandline -ct | string unescape)
    set -l found (pix completions --complete $before[2..] "$typed" 2>/dev/null)
    if set -q found[1]
        printf '%s\n' $found
    else
        __fish_complete_path "$typed"
    end
end
complete -c pix -f -a '(__pix_complete)'
