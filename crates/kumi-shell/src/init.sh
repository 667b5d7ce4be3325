# The first process in a sandbox: runs the command and reports on descriptor 4. When it exits, the
# kernel ends every other process in the sandbox. 5 and 6 are the namespaces that nsenter joined.
exec 5<&- 6<&-
echo started >&4
(exec "$@" 4>&-)
status=$?
if kill -s 0 -- -1 2>/dev/null; then left=children; else left=nothing; fi
echo "$status $left" >&4
exit "$status"
