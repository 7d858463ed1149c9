module page-scanner

go 1.26.0

require (
	golang.org/x/image v0.48.0
	golang.org/x/net v0.64.0
)
