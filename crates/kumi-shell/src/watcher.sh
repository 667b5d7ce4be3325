# Ends a process's session when the host dies. Standard input is the lifeline: the process writes
# its id there, and from then on only the host holds it open. A living host kills this script first.
trap '' HUP INT TERM
read -r leader || exit
read -r _

end() {
    kill -s STOP "$1"
    for list in /proc/"$1"/task/*/children; do
        children=
        read -r children <"$list"
        for child in $children; do end "$child"; done
    done
    kill -s KILL -- "-$1" "$1"
}

for stat in /proc/[0-9]*/stat; do
    read -r fields <"$stat" || continue
    # After the name come the state, the parent, the group and the session.
    # shellcheck disable=SC2086 # The fields are meant to be split.
    set -- ${fields##*) }
    [ "$4" = "$leader" ] && end "${fields%% *}"
done
kill -s KILL -- "-$leader"
