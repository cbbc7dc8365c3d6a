# Messages, slow steps and background processes.

say() { echo "sandbox: $*" >&2; }

die() {
	say "$*"
	exit 1
}

# step TITLE COMMAND... runs a slow command, and shows that it is alive.
step() {
	local title=$1 log=$state/log/step.log began=$SECONDS shown=$SECONDS pid
	shift
	"$@" >"$log" 2>&1 &
	pid=$!
	while kill -0 "$pid" 2>/dev/null; do
		sleep 0.1
		if ((SECONDS - shown >= (shown == began ? 3 : 20))); then
			shown=$SECONDS
			say "$title ($((SECONDS - began)) s) $(tail -n 1 "$log" | cut -c1-70)"
		fi
	done
	wait "$pid" || {
		tail -n 40 "$log" >&2
		die "failed: $title"
	}
}

# birth PID prints when a live process began, which tells it from a later one with the same id.
birth() {
	sed 's/.*) //' "/proc/$1/stat" 2>/dev/null | awk '$1 != "Z" { print $20 }' || true
}

# pid_of NAME prints the id of a process that `start` began, and fails if it has ended.
pid_of() {
	local pid born
	[[ -f $state/run/$1.pid ]] && read -r pid born <"$state/run/$1.pid" &&
		[[ -n $born && $(birth "$pid") == "$born" ]] && echo "$pid"
}

running() { pid_of "$1" >/dev/null; }

# start NAME COMMAND... runs a server that outlives this script.
start() {
	local process=$1
	shift
	setsid "$@" </dev/null >"$state/log/$process.log" 2>&1 9>&- &
	echo "$! $(birth $!)" >"$state/run/$process.pid"
}

# stop NAME asks a process to end, and kills it after ten seconds.
stop() {
	local pid signal
	for signal in TERM KILL; do
		pid=$(pid_of "$1") || break
		kill -s "$signal" "$pid" 2>/dev/null || true
		for _ in {1..100}; do
			running "$1" || break
			sleep 0.1
		done
	done
	rm -f "$state/run/$1.pid"
}

# await NAME COMMAND... waits until the command shows that the server answers.
await() {
	local process=$1 deadline=$((SECONDS + 180))
	shift
	until "$@" >/dev/null 2>&1; do
		if ((SECONDS > deadline)) || { [[ -f $state/run/$process.pid ]] && ! running "$process"; }; then
			tail -n 20 "$state/log/$process.log" >&2 || true
			die "$process did not start; see $state/log/$process.log"
		fi
		sleep 0.2
	done
}
