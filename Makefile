# Building, trying, testing and measuring page-scanner. Each target gets what it needs.

GO_BUILD = CGO_ENABLED=0 go build -trimpath -ldflags "-s -w"
LINTER = .tools/golangci-lint
NPM_BIN = e2e/node_modules/.bin

.PHONY: build demo test lint lint-js bench tools

build:
	$(GO_BUILD) -o page-scanner .

demo: build
	@.ci/need browser
	./page-scanner scan testdata/sample.html --browser own --out demo/sample.pdf --markdown beside
	./page-scanner scan testdata/sample.html --browser own --out demo/sample.png

tools:
	@.ci/need e2e

test: tools
	go test .
	go test -C e2e -count=1 -timeout 14m .

lint: tools lint-js $(LINTER)
	@test -z "$$(gofmt -l *.go e2e/*.go)" || { gofmt -l *.go e2e/*.go; echo "Run gofmt on these."; exit 1; }
	for system in linux darwin windows; do GOOS=$$system go vet . || exit 1; done
	$(LINTER) run
	cd e2e && ../$(LINTER) run

lint-js:
	$(NPM_BIN)/biome ci --error-on-warnings .
	$(NPM_BIN)/tsc -p e2e/tsconfig.inpage.json
	$(NPM_BIN)/tsc -p e2e/tsconfig.json

$(LINTER):
	GOBIN=$(CURDIR)/.tools go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0

# make bench ONLY="drive diff" runs some sections.
bench: build tools
	@.ci/need e2e/bench
	node e2e/bench/run.mjs $(ONLY)
