# Building, trying, testing and measuring page-scanner. Each target gets what it needs.

# The same settings everywhere, so that every step shares one build cache.
export CGO_ENABLED = 0
export GOFLAGS += -trimpath

FUZZTIME = 2m
LINTER = .tools/lint/bin/golangci-lint
LINTER_VERSION = 2.12.2
ACTIONLINT = .tools/actionlint/bin/actionlint
ACTIONLINT_VERSION = 1.7.12
QUICKLY = -gcflags='all=-N -l -dwarf=false'
NPM_BIN = e2e/node_modules/.bin

.PHONY: build demo test test-first-half test-second-half test-windows test-clients apps lint lint-js bench stress fuzz dist tools

build:
	go build -ldflags "-s -w" -o page-scanner .

demo: build
	@.ci/need browser
	./page-scanner scan testdata/sample.html --browser own --out demo/sample.pdf --markdown beside
	./page-scanner scan testdata/sample.html --browser own --out demo/sample.png

tools:
	@.ci/need e2e

test: tools
	go test -vet=off -v .
	node --test e2e/bench/standing.test.mjs
	@$(MAKE) --no-print-directory -j2 -O test-first-half test-second-half
	@$(BROWSER_TESTS) -run '^($(CROWDED_TESTS))$$' .

# The browser tests spend much of their time waiting, so they go in two halves, side by side. Those that load dozens of
# pages at once come afterwards: on two cores they leave a capture beside them too little to finish within its limits.
testsOf = $(shell sed -n 's/^func \(Test[A-Za-z0-9_]*\).*/\1/p' $(1:%=e2e/%*_test.go) | paste -sd '|')
FIRST_HALF_TESTS = $(call testsOf,capture challenge clutter design diff drive markdown witness)
CROWDED_TESTS = $(call testsOf,archive pool watch)
BROWSER_TESTS = go test -C e2e -vet=off -count=1 -timeout 60m -parallel 4 -v

test-first-half:
	@$(BROWSER_TESTS) -run '^($(FIRST_HALF_TESTS))$$' .

test-second-half:
	@$(BROWSER_TESTS) -skip '^($(FIRST_HALF_TESTS)|$(CROWDED_TESTS))$$' .

# Installs Gitea, JupyterLab, Django and Node-RED, and tests on them. Each test starts its own on loopback.
apps: tools
	@.ci/need apps
	go test -C e2e -tags apps -vet=off -count=1 -timeout 60m -v -run '^TestApp' .

# The Windows binary under Wine: the unit tests, and a journey from install to uninstall.
test-windows: tools
	@.ci/need e2e/wine
	go test -C e2e -tags wine -vet=off -count=1 -timeout 30m -v -run '^TestWindows' .

# The real Codex CLI, Claude Code and Gemini CLI against a mock model, the way in for a user who is not root, and an
# upgrade from the last release. Claude Code needs its install script, which puts its binary in place.
test-clients: tools
	@.ci/need e2e/agents
	node e2e/agents/node_modules/@anthropic-ai/claude-code/install.cjs
	go test -C e2e -tags clients -vet=off -count=1 -timeout 30m -v -run '^TestClient' .

lint: tools lint-js $(LINTER) $(ACTIONLINT)
	$(ACTIONLINT)
	@test -z "$$(gofmt -l *.go e2e/*.go)" || { gofmt -l *.go e2e/*.go; echo "Run gofmt on these."; exit 1; }
	go vet .
	for system in darwin windows; do GOOS=$$system go build $(QUICKLY) -o /dev/null . && GOOS=$$system go vet $(QUICKLY) . || exit 1; done
	$(LINTER) run --build-tags train
	cd e2e && ../$(LINTER) run --build-tags apps,clients,wine

lint-js:
	$(NPM_BIN)/biome ci --error-on-warnings .
	$(NPM_BIN)/tsc -p e2e/tsconfig.inpage.json
	$(NPM_BIN)/tsc -p e2e/tsconfig.json
	$(NPM_BIN)/tsc -p e2e/tsconfig.node.json

# A ready build saves minutes where micromamba is at hand.
$(LINTER):
	micromamba create -q -y -p $(CURDIR)/.tools/lint -c conda-forge golangci-lint=$(LINTER_VERSION) 2>/dev/null || \
		GOBIN=$(CURDIR)/.tools/lint/bin go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(LINTER_VERSION)

$(ACTIONLINT):
	micromamba create -q -y -p $(CURDIR)/.tools/actionlint -c conda-forge actionlint=$(ACTIONLINT_VERSION) 2>/dev/null || \
		GOBIN=$(CURDIR)/.tools/actionlint/bin go install github.com/rhysd/actionlint/cmd/actionlint@v$(ACTIONLINT_VERSION)

# make bench ONLY="drive diff" runs some sections.
bench: build tools
	@.ci/need e2e/bench
	@.ci/need apps
	node e2e/bench/run.mjs $(ONLY)

stress: tools
	STRESS_CLIENTS=16 STRESS_CALLS=2000 STRESS_ROUNDS=4 STRESS_SEED=$${STRESS_SEED:-$$$$} go test -C e2e -count=1 -timeout 1h -run TestStress -v .

fuzz:
	for target in $$(go test -list '^Fuzz' . | grep ^Fuzz); do go test -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 20x . || exit 1; done

dist:
	@command -v zip >/dev/null && command -v npm >/dev/null || .ci/need e2e
	packaging/dist
