// page-scanner lends a person's own Chrome to an AI agent, over MCP, or to a shell. It captures whole pages, compares
// captures, reads a site's design and drives pages. docs/architecture.md is the map of this package.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	args := os.Args[1:]
	if startedAsHelper(args) {
		os.Exit(runHelper(ctx))
	}
	if len(args) == 0 && !isTerminal(os.Stdin) {
		args = []string{"serve"}
	}
	os.Exit(runCommand(ctx, args))
}
