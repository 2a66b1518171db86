GO ?= go
VERSION := $(shell git describe --tags --always --dirty 2>/dev/null)
LDFLAGS := -s -w -X github.com/cgdoctor/cgdoctor/internal/buildinfo.stamped=$(VERSION)
# This leaves out gRPC's tracing page, and the template engines that it needs.
TAGS := grpcnotrace

.PHONY: build demo test race lint generate lab lab-full install

build:
	CGO_ENABLED=0 $(GO) build -trimpath -tags $(TAGS) -ldflags '$(LDFLAGS)' -o bin/cgdoctor ./cmd/cgdoctor

# The node is broken on purpose, so exit status 1 is the success.
demo: build
	@rm -rf bin/demo-node && $(GO) run ./internal/fixture/unpack testdata/nodes/missing-version-line.txtar bin/demo-node
	bin/cgdoctor check --root bin/demo-node --kubelet-version 1.29.4 --runtime-version 1.7.24; test $$? -eq 1

test:
	$(GO) test ./...

race:
	$(GO) test -race ./...

lint:
	$(GO) vet -tags lab,labfull ./...
	golangci-lint run

# Needs clang-14 and llvm-14. Only a change to the BPF C calls for it.
generate:
	$(GO) generate ./...

lab: build
	lab/install-deps.sh
	$(GO) test -tags lab -count=1 -timeout 60m -v ./lab/...

lab-full: build
	lab/install-deps.sh
	$(GO) test -tags lab,labfull -count=1 -timeout 180m -v ./lab/...

install:
	@test -x bin/cgdoctor || { echo 'run "make" first'; exit 1; }
	install -D bin/cgdoctor $(DESTDIR)/usr/bin/cgdoctor
	install -D -m 644 deploy/systemd/cgdoctor.service $(DESTDIR)/usr/lib/systemd/system/cgdoctor.service
	test -e $(DESTDIR)/etc/default/cgdoctor || install -D -m 644 deploy/systemd/cgdoctor.default $(DESTDIR)/etc/default/cgdoctor
