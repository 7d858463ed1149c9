module page-scanner/e2e

go 1.26.0

require golang.org/x/net v0.64.0

require github.com/yuin/goldmark v1.8.8
