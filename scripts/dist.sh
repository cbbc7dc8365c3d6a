#!/usr/bin/env bash
# Builds release archives and their checksums.
#   VERSION    default: git describe
#   PLATFORMS  os/arch pairs; default: all that are supported
#   DIST       where they go; default: dist
set -euo pipefail
cd "$(dirname "$0")/.."

version=${VERSION:-$(git describe --tags --always --dirty)}
mkdir -p "${DIST:=dist}"
dist=$(cd "$DIST" && pwd)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

archives=()
for platform in ${PLATFORMS:-linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64}; do
	os=${platform%/*} arch=${platform#*/}
	name=truce_${version}_${os}_$arch
	echo "building $name"
	mkdir "$stage/$name"
	cp -R README.md docs "$stage/$name"
	CGO_ENABLED=0 GOOS=$os GOARCH=$arch go build -o "$stage/$name/" \
		-ldflags "-s -w -X github.com/truce-iac/truce/automation/cli.release=$version" .
	archives+=("$name.tar.gz")
	tar -C "$stage/$name" -czf "$dist/$name.tar.gz" .
done
cd "$dist"
if command -v sha256sum >/dev/null; then sha256sum "${archives[@]}"; else shasum -a 256 "${archives[@]}"; fi >checksums.txt
