// page-scanner lends a person's own Chrome to an AI agent or a shell.
package main

func main() {}
