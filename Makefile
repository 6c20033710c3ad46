.PHONY: build test soak lint bench suite generate test-gpu-commands

build:
	go build -o bin/hjlearn ./cmd/hjlearn

# The folder of PostgreSQL's programs, with which tests start servers of their own. Debian keeps it off PATH.
HJLEARN_POSTGRES ?= $(dir $(realpath $(lastword $(wildcard /usr/lib/postgresql/*/bin/initdb) $(shell command -v initdb))))
export HJLEARN_POSTGRES

test:
	@test -n "$$HJLEARN_POSTGRES" || echo "PostgreSQL is not installed, so the tests that need it are skipped."
	go test -timeout 30m ./...

# The server's fault trials, whole.
soak:
	@test -n "$$HJLEARN_POSTGRES" || { echo "make soak needs PostgreSQL" >&2; exit 1; }
	go test -count 1 -timeout 1h -v -run Fault ./server -soak

# The GPU code is linted too, so this needs the toolkit.
lint: cuda-toolkit
	test -z "$$(gofmt -l .)"
	go mod tidy -diff
	$(CUDA_ENV) go vet -tags gpu ./...
	$(CUDA_ENV) golangci-lint run --build-tags gpu
	GOARCH=arm64 go vet ./kernels/... ./model/...
	go -C tools vet ./...
	cd tools && golangci-lint run

bench: build
	bin/hjlearn bench
	go test -run '^$$' -bench . ./...

# The defaults on every reachability example, against independent truth: about 12 minutes.
suite: build
	tools/suite.sh

# Rewrites the assembly and the protobuf code; needs buf.
generate:
	go generate ./...
	cd proto && buf lint && buf generate && buf build --exclude-imports --as-file-descriptor-set -o ../server/descriptors.binpb

# Trains through both binaries on the emulator, which stands in for a card.
test-gpu-commands: build gpu emulator
	$(EMULATOR_ENV) HJLEARN_BINARY=$(CURDIR)/bin/hjlearn go test -count 1 -run OnCUDA ./internal/cli

include dist.mk kernels/cuda/cuda.mk
