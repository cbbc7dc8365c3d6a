SHELL := bash

# One setting for every build, so that they all share Go's build cache.
export CGO_ENABLED := 0
# The linter caches findings by content but with absolute paths, so clones must not share a cache.
export GOLANGCI_LINT_CACHE := $(CURDIR)/.sandbox/lint-cache

IN_SANDBOX := . .sandbox/env &&
GOLANGCI_LINT := $(CURDIR)/.sandbox/bin/golangci-lint

.NOTPARALLEL:
.PHONY: build install unit lint test demo bench dist tools sandbox sandbox-up sandbox-down

build:
	go build -ldflags='-s -w' -o .sandbox/bin/truce .

install:
	go install .

unit:
	go test ./...

lint: tools
	go build ./... && go vet ./... && "$(GOLANGCI_LINT)" run --allow-serial-runners ./...
	cd sandbox && go build ./... && go vet ./... && "$(GOLANGCI_LINT)" run --allow-serial-runners ./...
	.sandbox/bin/actionlint .github/workflows/*.yml examples/github/*.yml

# The tests build against the module cache alone, so it must hold the whole module graph.
test: sandbox lint unit
	go mod download
	$(IN_SANDBOX) cd sandbox && go test ./... -count=1 -timeout 70m -parallel 6

demo: sandbox
	$(IN_SANDBOX) sandbox/demo.sh

bench: sandbox
	$(IN_SANDBOX) cd sandbox && BENCH_JSON="$(abspath $(BENCH_JSON))" go run ./bench

dist:
	@scripts/dist.sh

sandbox: sandbox-up build

# The sandbox without the truce binary.
sandbox-up:
	@sandbox/scripts/sandbox.sh up

sandbox-down:
	@sandbox/scripts/sandbox.sh down

tools:
	@sandbox/scripts/sandbox.sh tools
