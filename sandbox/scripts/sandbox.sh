#!/usr/bin/env bash
# Starts and stops the local cloud. docs/sandbox.md describes it.
set -euo pipefail

scripts=$(cd "$(dirname "$0")" && pwd -P)
root=$(dirname "$(dirname "$scripts")")
state=$root/.sandbox
bin=$state/bin
cache=${XDG_CACHE_HOME:-$HOME/.cache}/truce
# Names that are global to the machine carry a key, so that clones run side by side.
name=truce-$(printf %s "$root" | sha256sum | cut -c1-8)
# A socket's path is limited to about 100 bytes, and the clone's may be longer.
sockets=/tmp/$name
export CGO_ENABLED=0 PATH=$PATH:/usr/sbin:/sbin

for part in process system tools docker daemon swarm nodes aws; do
	# shellcheck source=/dev/null
	. "$scripts/$part.sh"
done

# Until the front runs, AWS is a port on which nothing listens.
# Each start of the engine leaves a log and looks at all the earlier ones, so few are kept.
write_env() {
	{
		echo "unset AWS_PROFILE AWS_DEFAULT_PROFILE AWS_SESSION_TOKEN AWS_ROLE_ARN AWS_WEB_IDENTITY_TOKEN_FILE AWS_CA_BUNDLE"
		echo "unset DOCKER_CONTEXT DOCKER_TLS_VERIFY DOCKER_CERT_PATH PULUMI_ACCESS_TOKEN PULUMI_CONFIG_PASSPHRASE_FILE"
		# shellcheck disable=SC2016
		printf 'export PATH=%q:"$PATH"\n' "$bin"
		printf 'export %s=%q\n' \
			CGO_ENABLED 0 \
			PULUMI_HOME "$state/pulumi" \
			PULUMI_BACKEND_URL "file://$state/data/backend" \
			PULUMI_CONFIG_PASSPHRASE sandbox \
			PULUMI_SKIP_UPDATE_CHECK true \
			PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION true \
			PULUMI_LOG_ROTATION_MAX_TOTAL_MB 1 \
			CHECKPOINT_DISABLE 1 \
			DOCKER_HOST "$docker_host" \
			DOCKER_CONFIG "$state/data/docker-client" \
			AWS_ENDPOINT_URL "http://127.0.0.1:$(cat "$state/run/front.port" 2>/dev/null || echo 1)" \
			AWS_REGION us-east-1 \
			AWS_DEFAULT_REGION us-east-1 \
			AWS_ACCESS_KEY_ID sandbox \
			AWS_SECRET_ACCESS_KEY sandbox \
			AWS_CONFIG_FILE /dev/null \
			AWS_SHARED_CREDENTIALS_FILE /dev/null \
			AWS_EC2_METADATA_DISABLED true \
			TRUCE_REGISTRIES '127.0.0.1:*' \
			SANDBOX_TOOLS "$route" \
			SANDBOX_TF_PLUGINS "$tf_plugins" \
			SANDBOX_NETNS "$netns" \
			SANDBOX_REGISTRY "$registry" \
			SANDBOX_REGISTRY_USER "$registry_user" \
			SANDBOX_REGISTRY_PASSWORD "$registry_password"
	} >"$state/env.new"
	mv "$state/env.new" "$state/env"
}

# Each stage is enough for a part of the demo, and needs the ones before it.

up_swarm() {
	mkdir -p "$state/data/backend" "$state/data/docker-client"
	install_system_packages
	build_commands ./cmd/demo
	start_swarm
}

up_aws() {
	install_tools
	install_plugins
	build_commands ./cmd/...
	start_aws
}

up() {
	up_swarm
	install_engine
	up_aws
	write_env
	say "ready; use it with: . .sandbox/env"
}

stage() {
	case $1 in
	swarm)
		up_swarm
		build_truce
		;;
	engine) install_engine ;;
	aws) up_aws ;;
	esac
	write_env
}

down() {
	stop_aws
	stop_nodes
	stop_swarm
	# Pulumi's state goes too: what it describes no longer exists.
	rm -rf "$state/data" "$state/run" "$state/env"
	say "stopped"
}

mkdir -p "$bin" "$state/run" "$state/log"
exec 9>"$state/lock"
flock 9

case ${1:-} in
up) up ;;
down) down ;;
stage) stage "$2" ;;
tools) install_tools ;;
nodes) nodes "${@:2}" ;;
*) die "usage: $0 up|down|stage|tools|nodes" ;;
esac
