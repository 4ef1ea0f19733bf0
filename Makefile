# One set of flags for every target, so that they share Go's build cache.
export CGO_ENABLED := 0
export GOFLAGS := $(shell go env GOFLAGS) -trimpath

GOLANGCI_LINT := go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0

PLATFORMS := linux-amd64 linux-arm64 darwin-amd64 darwin-arm64

# Names of stories to run, such as STORIES="Grow BrokenBalancer". All by default.
STORIES :=
space := $() $()

.PHONY: build dist images test test-browser demo tour bench bench-lab soak mutate stories lint

build:
	go build -o bin/pawl ./cmd/pawl

dist:
	rm -rf dist
	for platform in $(PLATFORMS); do \
		GOOS=$${platform%-*} GOARCH=$${platform#*-} go build -ldflags='-s -w' -o dist/pawl-$$platform ./cmd/pawl || exit; done
	cd dist && shasum -a 256 pawl-* >SHA256SUMS

images:
	deploy/image/build.sh

test:
	go test ./...

test-browser:
	go test -tags browser -run Browser ./cmd/pawl/internal/view ./cmd/pawl/internal/web

demo:
	@echo "Building the lab's command. The first demo also builds Kubernetes, in about 10 minutes."
	go run ./integration/cmd/lab demo

tour:
	go run ./integration/cmd/tour

bench:
	go run ./integration/cmd/bench

bench-lab:
	go run ./integration/cmd/benchlab

soak:
	go run ./integration/cmd/sim soak

mutate:
	go run ./integration/cmd/sim mutate

stories:
	@for story in $(STORIES); do grep -qs "^func Test$$story(" integration/stories/*_test.go || \
		{ echo "There is no story $$story in integration/stories." >&2; exit 2; }; done
	go test -tags lab -count=1 -v -timeout 3h -run '^Test($(or $(subst $(space),|,$(strip $(STORIES))),.*))$$' ./integration/stories

lint:
	go build ./...
	$(GOLANGCI_LINT) run
	cd integration/internal/lab/modules/containerd-* && $(GOLANGCI_LINT) run
	shellcheck .ci/run $(shell git ls-files '*.sh')
