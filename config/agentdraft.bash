# shellcheck shell=bash
# Completion for agentdraft(1). Commands and options are taken from its own --help.

# From the records, as `agentdraft list` would log in to each agent.
_agentdraft_recorded() {
    sed -n "s/^ *\"$1\": *\"\([[:alnum:]_.@-]*\)\",\$/\1/p" \
        "${XDG_STATE_HOME:-$HOME/.local/state}"/agentdraft/*/draft.json 2>/dev/null
}

_agentdraft() {
    local current=$2 usage words='' word value_follows='' operands=0 kind=''

    if ((COMP_CWORD == 1)); then
        words="$("$1" --help | sed -n 's/^  \([a-z]*\) .*/\1/p') --help --version"
    else
        usage=$("$1" "${COMP_WORDS[1]}" --help 2>/dev/null | head -n 1)
        for word in "${COMP_WORDS[@]:2:COMP_CWORD-2}"; do
            [[ $word == -* || -n $value_follows ]] || operands=$((operands + 1))
            value_follows=$(grep -oP -- "\[\Q$word\E \K[A-Z]+" <<<"$usage")
        done
        case $value_follows in
        NAME) words=$(_agentdraft_recorded name) ;;
        COMMAND) kind='command' ;;
        FOLDER) kind=directory ;;
        PATH | PATTERN) kind='file' ;;
        '')
            if [[ $current == -* ]]; then
                words="$(grep -oE -- '\[--[a-z-]+' <<<"$usage" | tr -d '[') --help"
            elif ((operands > 0)); then
                kind='file'
            elif [[ $usage == *AGENT* ]]; then
                words="$(getent group agentsh | cut -d : -f 4 | tr , ' ') $(_agentdraft_recorded agent)"
            fi
            ;;
        esac
    fi
    if [[ -n $kind ]]; then
        compopt -o filenames 2>/dev/null
        mapfile -t COMPREPLY < <(compgen -A "$kind" -- "$current")
    else
        mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current" | sort -u)
    fi
}

complete -F _agentdraft agentdraft
