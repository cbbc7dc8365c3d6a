# moto, and the front that stands before it.

# port NAME prints the loopback port that was free when the server first started.
port() {
	local file=$state/run/$1.port
	[[ -s $file ]] || "$tools/bin/python" -c '
import socket
with socket.create_server(("127.0.0.1", 0)) as listener:
    print(listener.getsockname()[1])' >"$file"
	cat "$file"
}

answers() { curl -fs --noproxy '*' "http://127.0.0.1:$(port "$1")$2"; }

start_aws() {
	if ! running moto; then
		# The front's services belong to clusters that ended with moto.
		stop_aws
		say "starting moto"
		start moto env MOTO_IAM_LOAD_MANAGED_POLICIES=true AWS_EC2_METADATA_DISABLED=true \
			"$tools/bin/moto_server" --host 127.0.0.1 --port "$(port moto)"
		await moto answers moto /moto-api/
	fi
	if ! running front || [[ $(digest front) != $(cat "$state/run/front.build") ]]; then
		stop front
		say "starting the AWS front"
		digest front >"$state/run/front.build"
		start front env -u DOCKER_TLS_VERIFY -u DOCKER_CERT_PATH DOCKER_HOST="$docker_host" "$state/libexec/front" \
			-listen "127.0.0.1:$(port front)" -moto "http://127.0.0.1:$(port moto)" -state "$state/data/front.json"
		await front answers front /_control/keys/sandbox
	fi
}

stop_aws() {
	stop front
	stop moto
	rm -f "$state/data/front.json" "$state"/run/{front,moto}.port
}
