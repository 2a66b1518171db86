GO ?= go
# Without a tag, Go derives the version from git, as in a plain "go install". It
# caches that by commit, and would miss a tag that was made after a build.
TAG := $(shell test -e .git && git describe --tags --exact-match --match 'v[0-9]*' 2>/dev/null)
VERSION := $(if $(TAG),$(TAG)$(if $(shell git status --porcelain),+dirty))
ARCHES = amd64 arm64
PLUGIN_PLATFORMS = linux-amd64 linux-arm64 darwin-amd64 darwin-arm64 windows-amd64
IMAGE = localhost/cgdoctor:latest
# Where the krew manifest says that the plugin's archives are.
RELEASE_URL = https://github.com/cgdoctor/cgdoctor/releases/download/$(BUILT_VERSION)
BIN = bin
DIST = dist

# Where git has an answer, take it even if GOFLAGS says not to ask.
COMMIT_TIME := $(shell test -e .git && git log -1 --format=%ct 2>/dev/null)
SOURCE_DATE_EPOCH ?= $(or $(COMMIT_TIME),$(shell date +%s))
export GO SOURCE_DATE_EPOCH
LDFLAGS := -s -w$(if $(VERSION), -X github.com/cgdoctor/cgdoctor/internal/buildinfo.stamped=$(VERSION))
# These leave out gRPC's tracing page with its template engines, and the HTTP/2 of
# net/http, which cgdoctor does not speak. All of the program ends up resident.
TAGS := grpcnotrace,nethttpomithttp2
# Go compiles every dependency again for other flags. So all targets use these,
# and hand them on to the builds that tests and linters start.
BUILD_ENV = CGO_ENABLED=0 GOFLAGS='$(shell $(GO) env GOFLAGS) -trimpath -tags=$(TAGS)'
COMPILE = $(BUILD_ENV) $(GO) build -buildvcs=$(if $(COMMIT_TIME),auto,false) -ldflags '$(LDFLAGS)'
# Vetting is left to lint, as it too goes through every dependency.
TEST = $(BUILD_ENV) $(GO) test -vet=off

PROGRAM = $(BIN)/cgdoctor
PUBLISHER = $(BIN)/cgdoctor-publisher
NODE_BUILDS = $(ARCHES:%=$(BIN)/linux-%)
PLUGIN_BUILDS = $(PLUGIN_PLATFORMS:%=$(BIN)/%/kubectl-cgdoctor)

.PHONY: all build publisher plugin cross manuals demo demo-restart test test-alerts test-release race fuzz lint generate
.PHONY: lab lab-full bench install dist packages image plugin-archives $(NODE_BUILDS) $(PLUGIN_BUILDS)

all: build publisher plugin manuals

# cgdoctor alone. The other two programs link client-go, which takes minutes to compile.
build:
	$(COMPILE) -o $(PROGRAM) ./cmd/cgdoctor

publisher:
	$(COMPILE) -o $(PUBLISHER) ./cmd/cgdoctor-publisher

plugin:
	$(COMPILE) -o $(BIN)/kubectl-cgdoctor ./cmd/kubectl-cgdoctor

# Shows that the plugin compiles and links for macOS and Windows. It is quicker without optimization.
UNOPTIMIZED = $(COMPILE) -gcflags 'all=-N -l -dwarf=false' -o /dev/null
cross:
	GOOS=darwin GOARCH=arm64 $(UNOPTIMIZED) ./cmd/kubectl-cgdoctor
	GOOS=windows GOARCH=amd64 $(UNOPTIMIZED) ./cmd/kubectl-cgdoctor

# Man pages, shell completions and the journal catalog.
manuals:
	rm -rf $(BIN)/manuals
	$(BUILD_ENV) $(GO) run ./deploy/release files $(BIN)/manuals

# The node is broken on purpose, so exit status 1 is the success.
demo: build
	@rm -rf bin/demo-node
	@$(BUILD_ENV) $(GO) run ./internal/testnode/unpack testdata/nodes/missing-version-line.txtar bin/demo-node
	bin/cgdoctor check --root bin/demo-node --kubelet-version 1.29.4 --runtime-version 1.7.24; test $$? -eq 1

# The tutorial's way to restart containerd and recreate the pods of the demo node.
demo-restart:
	@$(BUILD_ENV) $(GO) run ./internal/testnode/restart

test:
	$(TEST) -timeout 30m ./...

# Needs promtool.
test-alerts:
	promtool check rules --lint-fatal deploy/prometheus/alerts.yaml
	promtool test rules deploy/prometheus/alerts_test.yaml

# Builds the last commit from a clone, in each way that gives it a version.
test-release:
	$(TEST) -tags $(TAGS),release -count=1 ./internal/buildinfo

# The packages that share anything between goroutines. The tests of cli run all the others.
CONCURRENT = ./bpf ./collector/... ./systemdunit ./internal/cli ./internal/daemon ./internal/output/api \
	./internal/output/journal ./internal/output/history ./internal/facts/... ./internal/source/... \
	./internal/audit ./internal/eventsource ./internal/schedule ./internal/cluster/...
race:
	$(BUILD_ENV) CGO_ENABLED=1 $(GO) test -vet=off -timeout 30m -race -short $(CONCURRENT)

# FUZZ is a regular expression for "PACKAGE NAME".
FUZZ = .
FUZZTIME = 1m
FUZZWORKERS = $(shell nproc)
fuzz:
	@$(BUILD_ENV) .ci/fuzz '$(FUZZ)' -vet=off -fuzztime $(FUZZTIME) -parallel $(FUZZWORKERS)

# golangci-lint caches its findings by content, with the path where it first saw the file.
# In a cache that checkouts share, it would look for //nolint comments in another checkout.
export GOLANGCI_LINT_CACHE ?= $(abspath $(BIN))/lint-cache
lint:
	$(BUILD_ENV) $(GO) vet -tags $(TAGS),lab,labfull,bench,release ./...
	$(BUILD_ENV) golangci-lint run --build-tags $(TAGS)

# Needs clang-14 and llvm-14. Only a change to the BPF C calls for it.
generate:
	$(BUILD_ENV) $(GO) generate ./...

lab: build
	lab/install-deps.sh
	$(TEST) -tags $(TAGS),lab -count=1 -timeout 70m -v ./lab/

lab-full: build
	lab/install-deps.sh
	$(TEST) -tags $(TAGS),lab,labfull -count=1 -timeout 180m -v ./lab/

bench: build
	lab/install-deps.sh
	$(TEST) -run '^$$' -bench Judgement -count 5 ./collector
	$(TEST) -tags $(TAGS),lab,bench -count=1 -timeout 90m -v -run Bench ./lab/

install:
	@test -x $(PROGRAM) && test -x $(PUBLISHER) && test -d $(BIN)/manuals || { echo 'run "make" first'; exit 1; }
	install -D $(PROGRAM) $(DESTDIR)/usr/bin/cgdoctor
	install -D $(PUBLISHER) $(DESTDIR)/usr/bin/cgdoctor-publisher
	install -D -m 644 -t $(DESTDIR)/usr/lib/systemd/system deploy/systemd/cgdoctor.service deploy/systemd/cgdoctor-publisher.service
	install -D -m 644 deploy/systemd/cgdoctor.sysusers $(DESTDIR)/usr/lib/sysusers.d/cgdoctor.conf
	install -D -m 644 deploy/systemd/before-cloud-init.conf $(DESTDIR)/usr/share/cgdoctor/before-cloud-init.conf
	install -D -m 644 LICENSE $(DESTDIR)/usr/share/doc/cgdoctor/LICENSE
	find $(BIN)/manuals -type f -printf '%P\n' | xargs -I{} install -D -m 644 $(BIN)/manuals/{} $(DESTDIR)/usr/{}
	test -e $(DESTDIR)/etc/default/cgdoctor || install -D -m 644 deploy/systemd/cgdoctor.default $(DESTDIR)/etc/default/cgdoctor

$(NODE_BUILDS): $(BIN)/linux-%:
	GOOS=linux GOARCH=$* $(COMPILE) -o $@/ ./cmd/cgdoctor ./cmd/cgdoctor-publisher

$(PLUGIN_BUILDS): $(BIN)/%/kubectl-cgdoctor:
	GOOS=$(firstword $(subst -, ,$*)) GOARCH=$(lastword $(subst -, ,$*)) $(COMPILE) -o $@ ./cmd/kubectl-cgdoctor

# Packages and the image take their version from the program, so they cannot disagree with it.
BUILT_VERSION = $(lastword $(shell $(PROGRAM) --version))

dist: packages image plugin-archives
	cd $(DIST) && sha256sum cgdoctor* kubectl-cgdoctor* >SHA256SUMS

packages: build manuals $(NODE_BUILDS)
	mkdir -p $(DIST)
	rm -f $(DIST)/cgdoctor*.deb $(DIST)/cgdoctor*.rpm $(DIST)/cgdoctor*.tar.gz
	set -e; for arch in $(ARCHES); do \
		stage=$(BIN)/linux-$$arch; rm -rf $$stage/root; \
		$(MAKE) --silent install PROGRAM=$$stage/cgdoctor PUBLISHER=$$stage/cgdoctor-publisher DESTDIR=$$stage/root; \
		deploy/packages/build.sh $$stage '$(BUILT_VERSION)' $$arch $(DIST); \
	done

image: build $(NODE_BUILDS)
	$(BUILD_ENV) $(GO) run ./deploy/release image $(DIST)/cgdoctor-image.tar $(IMAGE) '$(BUILT_VERSION)' LICENSE $(NODE_BUILDS)

# An archive for each platform, and the krew manifest cgdoctor.yaml.
plugin-archives: build $(PLUGIN_BUILDS)
	rm -f $(DIST)/kubectl-cgdoctor*.tar.gz
	$(BUILD_ENV) $(GO) run ./deploy/release plugin $(DIST) '$(RELEASE_URL)' '$(BUILT_VERSION)' LICENSE $(PLUGIN_BUILDS)
