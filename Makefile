STOKER := bin/stoker

.PHONY: run test test-race test-short test-gcp bench dist keep-release chaos fuzz build tools browser postgresql generate reference screenshots

run: build ## Serve a sandbox. It installs the toolchain on its first start.
	$(STOKER) serve --sandbox --log-format text --log-level warn

# GOGC saves CPU in the many short-lived engine processes. The checks of go vet are among golangci-lint's.
# More tests at once would not finish sooner, since the suite is bound by the CPU.
GO_TEST := GOGC=400 go test -vet=off -p 2 -parallel 4 -timeout 30m

# These packages start no goroutines, so the race detector has nothing to find in them.
SEQUENTIAL := ./web/... ./programs/... ./internal/workload/... ./internal/view/... ./internal/install/config ./internal/test/compat

# The longest journeys take twice the CPU with the detector. Other packages' tests run the same server with it.
JOURNEYS := ./cmd/stoker ./internal/fleet/scheduler

# SQLite is translated C, which the race detector slows threefold without watching any code of Stoker's. So it and
# its C library go unwatched. Its Go driver may not: that shares generic code with the standard library.
RACE := -race -gcflags='modernc.org/...=-d=checkptr=0' \
	$(foreach package,sqlite/lib libc memory,-gcflags='modernc.org/$(package)=-race=false -d=checkptr=0')

# These start first, so that no core is idle at the end.
SLOWEST := ./internal/fleet ./internal/runner ./api ./internal/server

# The browsers go first, apart from most engines. Linux shares the CPU evenly among sessions, and each engine has
# its own, so beside a dozen of them Chromium starves.
test: tools browser postgresql ## Run every test.
	.ci/install curl jq mcp-client
	$(GO_TEST) $(SEQUENTIAL)
	$(GO_TEST) $(JOURNEYS)
	$(GO_TEST) $(RACE) $(SLOWEST) $$(go list ./... | grep -vxF "$$(go list $(SEQUENTIAL) $(JOURNEYS))")

test-race: tools postgresql ## Run the longest journeys with the race detector too.
	.ci/install curl jq
	$(GO_TEST) $(RACE) $(JOURNEYS)

test-short: ## Run the tests that need no toolchain, browser or PostgreSQL.
	GOGC=400 go test -short ./...

test-gcp: tools ## Deploy to a real project, which costs money: PROJECT=my-project [REGION=us-central1] [GPU=none].
	go test -tags gcp -count=1 -timeout 3h -v ./cmd/stoker -run '^TestGoogleCloud$$' -project '$(PROJECT)' -region '$(or $(REGION),us-central1)' -gpu '$(or $(GPU),nvidia-l4)'

dist: ## Build an archive for Linux and macOS, amd64 and arm64, into dist.
	.ci/dist

# Without -trimpath, the state would name the folders of the machine that wrote it.
keep-release: tools ## Keep what today's Stoker stores and publishes, for every later one to be tested against: RELEASE=2.
	CGO_ENABLED=0 go test -trimpath -tags keep -count=1 ./internal/test/compat -run '^TestKeep$$' -release '$(RELEASE)'

chaos: tools postgresql ## On each database, kill Stoker 100 times, and spoil its calls during 1,000 actions. MODE=Kills or MODE=SpoiltCalls runs one.
	go test -tags chaos -count=1 -timeout 3h -v ./cmd/stoker -run '^TestChaosWith$(MODE)' \
		-seed $(or $(SEED),1) -kills $(or $(KILLS),100) -actions $(or $(ACTIONS),1000)

bench: tools postgresql ## Measure bin/stoker beside the stock Automation API. BENCH chooses, as in BENCH=Idle.
	go test -tags bench -count=1 -timeout 2h -v ./internal/test/bench -run '^$$' -bench '$(or $(BENCH),.)' -benchtime 1x

FUZZERS := programs/spec:FuzzParse web/internal/pages/specform:FuzzForm internal/workload/convert:FuzzManifests internal/workload/convert:FuzzCommands internal/slack:FuzzCommand \
	internal/workload/specfiles:FuzzFiles

fuzz: ## Fuzz each parser of users' text for FUZZTIME. What fails is written to testdata/fuzz, and is a test from then on.
	set -e; for fuzzer in $(FUZZERS); do \
		go test ./$${fuzzer%:*} -run '^$$' -fuzz "^$${fuzzer#*:}$$" -fuzztime $(or $(FUZZTIME),3m) -fuzzminimizetime 200x; \
	done

build:
	go build -buildvcs=auto -o $(STOKER) ./cmd/stoker

tools: build
	$(STOKER) tools install

browser:
	.ci/install chromium

postgresql:
	.ci/install postgresql

generate: ## Format the pages' templates, and write their Go code and the spec's reference.
	go tool templ fmt web
	go generate ./...

reference: ## Write the reference pages for the commands, the config file and the routes. A test fails while they are out of date.
	go test ./cmd/stoker -short -run '^TestTheReferenceIsCurrent$$' -update

screenshots: tools browser ## Take pictures of each page into bin/screenshots, and renew the README's.
	mkdir -p bin/screenshots
	go test -count=1 ./web -screenshots "$(CURDIR)/bin/screenshots"
	cp bin/screenshots/preview.png docs/preview.png
