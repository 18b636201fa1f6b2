# Carries a shell's state from one command to the next. Each command has a bash of its own, so
# that neither `exit` nor a hang nor a crash can break the session.

exec 253>&2 2>&1 </dev/null

# Lists the variables that are the user's, as opposed to bash's own.
__ld_list_variables() {
    __ld_variables=()
    for __ld_name in "${!A@}" "${!B@}" "${!C@}" "${!D@}" "${!E@}" "${!F@}" "${!G@}" "${!H@}" \
        "${!I@}" "${!J@}" "${!K@}" "${!L@}" "${!M@}" "${!N@}" "${!O@}" "${!P@}" "${!Q@}" \
        "${!R@}" "${!S@}" "${!T@}" "${!U@}" "${!V@}" "${!W@}" "${!X@}" "${!Y@}" "${!Z@}" \
        "${!a@}" "${!b@}" "${!c@}" "${!d@}" "${!e@}" "${!f@}" "${!g@}" "${!h@}" "${!i@}" \
        "${!j@}" "${!k@}" "${!l@}" "${!m@}" "${!n@}" "${!o@}" "${!p@}" "${!q@}" "${!r@}" \
        "${!s@}" "${!t@}" "${!u@}" "${!v@}" "${!w@}" "${!x@}" "${!y@}" "${!z@}" "${!_@}"; do
        case $__ld_name in
            _ | __ld_* | BASH | BASH_* | BASHOPTS | BASHPID | COMP_WORDBREAKS | DIRSTACK) ;;
            EPOCHREALTIME | EPOCHSECONDS | EUID | FUNCNAME | GROUPS | HISTCMD | IFS | LINENO) ;;
            OPTIND | PIPESTATUS | PPID | PWD | RANDOM | SECONDS | SHELLOPTS | SHLVL) ;;
            SRANDOM | UID | LONGDESK_EPISODE) ;;
            *) __ld_variables+=("$__ld_name") ;;
        esac
    done
}

__ld_forget_variables() {
    __ld_list_variables
    unset -v "${__ld_variables[@]}"
}

# Sends the directory and a script that restores the rest, each closed by a NUL.
__ld_save() {
    __ld_status=$?
    set +euxv
    if [[ -z $__ld_saved ]]; then
        __ld_saved=yes
        __ld_list_variables
        unset -f __ld_list_variables __ld_forget_variables
        {
            builtin printf '%s\0' "$PWD"
            builtin shopt -ps
            builtin umask -p
            builtin declare -p "${__ld_variables[@]}"
            builtin declare -f
            builtin printf '\0'
        } >&253
    fi
    return "$__ld_status"
}
