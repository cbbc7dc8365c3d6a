SHELL := bash

# One setting for every build, so that they all share Go's build cache.
export CGO_ENABLED := 0
# The linter caches findings by content but with absolute paths, so clones must not share a cache.
export GOLANGCI_LINT_CACHE := $(CURDIR)/.sandbox/lint-cache

IN_SANDBOX := . .sandbox/env &&
GOLANGCI_LINT := $(CURDIR)/.sandbox/bin/golangci-lint
# The last release, which today's code must stay compatible with.
RELEASED := 325005e

.NOTPARALLEL:
.PHONY: build install unit race lint test test-aws demo bench dist released tools sandbox sandbox-up sandbox-down

build:
	go build -ldflags='-s -w' -o .sandbox/bin/truce .

install:
	go install .

unit:
	go test ./...

# The race detector needs a C compiler, and compiles every dependency again. That takes over ten minutes on two cores,
# which CI cannot spare, so it is no part of test.
race:
	CGO_ENABLED=1 go test -race -vet=off ./...

lint: tools
	go build ./... && go vet ./... && "$(GOLANGCI_LINT)" run --allow-serial-runners ./...
	cd sandbox && go build ./... && go vet ./... && "$(GOLANGCI_LINT)" run --allow-serial-runners ./...
	.sandbox/bin/actionlint .github/workflows/*.yml examples/github/*.yml

# The tests build against the module cache alone, so it must hold the whole module graph.
test: sandbox released lint unit
	go mod download
	$(IN_SANDBOX) cd sandbox && go test ./... -vet=off -count=1 -timeout 70m -parallel 6

# Runs against whatever account this shell points at, which may be the sandbox. It asks first, unless YES=1.
test-aws: IMAGE ?= $(if $(SANDBOX_TOOLS),truce-demo:1,public.ecr.aws/nginx/nginx:stable)
test-aws: build
	go build -C sandbox -o ../.sandbox/bin/test-aws ./cmd/test-aws
	.sandbox/bin/test-aws -truce "$(CURDIR)/.sandbox/bin/truce" -image "$(IMAGE)" -subnet "$(SUBNET)" $(if $(YES),-yes)

# It builds each tool just before the part that needs it.
demo:
	@sandbox/demo.sh

bench: sandbox
	$(IN_SANDBOX) cd sandbox && BENCH_JSON="$(abspath $(BENCH_JSON))" go run ./bench

dist:
	@scripts/dist.sh

sandbox: sandbox-up build

# The last release's source, its truce binary, and a program compiled against it.
released: .sandbox/released/.$(RELEASED)
	go build -C .sandbox/released -buildvcs=false -ldflags='-s -w' -o bin/truce .
	go build -C .sandbox/released/sandbox -buildvcs=false -ldflags='-s -w' -o ../bin/library ./cmd/library

.sandbox/released/.$(RELEASED):
	rm -rf $(@D) && mkdir -p $(@D)
	set -o pipefail; git archive $(RELEASED) | tar -x -C $(@D)
	touch $@

# The sandbox without the truce binary.
sandbox-up:
	@sandbox/scripts/sandbox.sh up

sandbox-down:
	@sandbox/scripts/sandbox.sh down

tools:
	@sandbox/scripts/sandbox.sh tools
