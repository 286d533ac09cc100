.PHONY: build test race slow chaos fuzz lint bench bench-peers bench-scale peers microbench cluster harnesses browser clean
.PHONY: dist install-test release-check

build:
	CGO_ENABLED=0 go build -o bin/akm ./cmd/akm

test:
	go test ./...

# The short chaos tests, with the race detector in akm itself. Needs a C compiler.
race:
	go test -race ./chaos -run '^TestCampaign|CrashPoint|Guard|Claim|HostTerminated'

# The tests that wait a minute or so on the real clock.
slow:
	AKM_TEST_SLOW=1 go test -count 1 -run '^TestSlow' ./test/e2e

# The long storage faults, the whole crash-point sweep, and a long random campaign.
SEED ?= 1
FAULTS ?= 5000
FLIPS ?= 500
PAGES ?= 50

chaos:
	go test ./chaos -count 1 -timeout 0 -v -run '^TestStorage|UnderCaps' -long -flips $(FLIPS) -pages $(PAGES)
	go test ./chaos -count 1 -timeout 0 -v -run '^Test(Sweep|Campaign|AWorkspace)' -items 32 -sweep -seed $(SEED) -faults $(FAULTS)

# Each fuzz target in turn. An input that fails is kept in its package's testdata/fuzz, as a seed.
FUZZTIME ?= 10m

fuzz:
	grep -rEo --include='*_test.go' '^func Fuzz[A-Za-z]+' . | while IFS=': ' read -r file _ name; do \
		go test "$$(dirname "$$file")" -run '^$$' -fuzz "^$$name\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 20x || exit; \
	done

# The cache holds paths, so one shared with another checkout reports that checkout's files.
lint: export GOLANGCI_LINT_CACHE = $(CURDIR)/.cache/lint
lint:
	golangci-lint run --allow-serial-runners ./...

# One package at a time, so that benchmarks do not compete for cores.
microbench:
	go test -p 1 -run '^$$' -bench . -benchmem ./...

# The tests that need three nats-server processes, and wait for their elections.
cluster:
	AKM_TEST_CLUSTER=1 go test -p 1 -count 1 -timeout 30m -run '^TestCluster' ./journal ./test/e2e ./chaos

# akm beside DBOS, Restate and Temporal: see docs/performance.md. Needs Linux.
BENCH ?= $(CURDIR)/.cache/bench
BENCHFLAGS ?=

.NOTPARALLEL:
bench: bench-peers bench-scale

# What must stay flat as outputs, nesting, runs and schedules grow.
bench-scale:
	go test ./test/e2e -run '^$$' -benchtime 1x -timeout 30m -bench 'LargeOutputs|SharedInput|FirstServe|IdleServe|SleepingRuns'
	go test ./test/e2e -run '^$$' -benchtime 10x -bench NestedSteps
	go test ./journal -run '^$$' -benchtime 20x -bench Commands

bench-peers: export CGO_ENABLED = 0
bench-peers:
	@go build -buildvcs=auto -o $(BENCH)/bin/akm ./cmd/akm
	@go build -tags noop -o $(BENCH)/bin/akm-noop ./cmd/akm
	@go build -tags noop -o $(BENCH)/bin/akm-app ./test/benchapp
	@go build -C bench -o $(BENCH)/bin/ . ./apps/...
	@$(BENCH)/bin/bench -tools $(BENCH) -dir $(BENCH) $(BENCHFLAGS)

# The peers' servers. Needs npm and micromamba. Install scripts are not run,
# since the only one reports the installation.
peers: $(BENCH)/restate/installed $(BENCH)/temporal/bin/temporal

$(BENCH)/restate/installed: bench/package.json
	mkdir -p $(@D)
	cp $< $(@D)
	npm install --prefix $(@D) --ignore-scripts --no-audit --no-fund --no-update-notifier --loglevel error
	touch $@

$(BENCH)/temporal/bin/temporal:
	micromamba create --yes --quiet --prefix $(BENCH)/temporal --override-channels --channel conda-forge temporalio-cli=1.7.0

# The real coding harnesses, against a mock model. Needs npm.
HARNESSES ?= $(CURDIR)/.cache/harnesses

harnesses: $(HARNESSES)/installed
	AKM_HARNESSES=$(HARNESSES) go test -tags harnesses -count 1 -timeout 60m -v ./test/harnesstest

# Both versions of OpenCode install as `opencode`, so 2 has a folder of its own.
$(HARNESSES)/installed: test/harnesstest/package.json test/harnesstest/opencode2/package.json
	mkdir -p $(HARNESSES)/opencode2
	cp test/harnesstest/package.json $(HARNESSES)
	cp test/harnesstest/opencode2/package.json $(HARNESSES)/opencode2
	npm install --prefix $(HARNESSES) --no-audit --no-fund --loglevel error
	npm install --prefix $(HARNESSES)/opencode2 --no-audit --no-fund --loglevel error
	touch $@

# The web page, over HTTP and in headless Chromium. Needs chromium on PATH.
browser:
	go test -tags browser -count 1 -timeout 20m -v ./cmd/akm/internal/web

VERSION ?= 0.1.0
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
DIST ?= dist

dist:
	tools/dist.sh '$(DIST)' '$(VERSION)' $(PLATFORMS)

# Installs the last commit, from a git URL and from its archive.
install-test:
	go test -tags install -count 1 -timeout 20m ./test/installtest

release-check: lint test race install-test
	go mod tidy -diff
	@tools/contracts.sh

clean:
	rm -rf bin dist .cache
