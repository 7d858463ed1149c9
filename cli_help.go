// The help, written from the command table.

package main

import (
	"strings"
)

const helpOpening = `page-scanner lends your own Chrome to an AI agent or a shell.

  page-scanner scan example.com --markdown beside   a whole page as vector PDF and Markdown
  page-scanner diff old.png new.png                 what changed between two captures
  page-scanner design --url example.com             a site's design as tokens
  page-scanner install                              connect your signed-in Chrome and your agent
`

type helpArgs struct {
	Command string `json:"command" arg:"positional" flag:"-" about:"the command to describe"`
}

func helpCommand(_ *call, args *helpArgs) (any, error) {
	if args.Command != "" {
		t, err := findCommand(args.Command)
		if err != nil {
			return nil, err
		}
		return t.help(), nil
	}
	return plainText(columns(func(row func(string, ...any)) {
		row("%s", helpOpening)
		for _, group := range commandGroups() {
			row("%s:", group.title)
			for _, t := range group.tools {
				row("  %s\t%s", t.command, shorten(t.summary(), 90))
			}
			row("")
		}
		row("`page-scanner help COMMAND` describes one. Every command takes --json.")
	})), nil
}

type commandGroup struct {
	title string
	tools []tool
}

func commandGroups() []commandGroup {
	groups := []commandGroup{{title: "Capture and set-up"}, {title: "Driving"}, {title: "Shell only"}}
	for _, t := range commandTable() {
		at := map[toolSet]int{setCapture: 0, setAll: 0, setDrive: 1, setShell: 2}[t.set]
		if t.name == "wait_for" {
			at = 1
		}
		groups[at].tools = append(groups[at].tools, t)
	}
	return groups
}

// summary is the first sentence of the description.
func (t tool) summary() string {
	first, _, _ := strings.Cut(t.about, ". ")
	return strings.TrimSuffix(first, ".")
}

func (t tool) usage() string {
	words := []string{"page-scanner", t.command}
	for _, p := range t.parameters(false) {
		if p.positional {
			words = append(words, p.placeholder())
		}
	}
	return strings.Join(words, " ") + " [flags]"
}

// placeholder stands for a bare argument.
func (p parameter) placeholder() string {
	word := strings.ToUpper(dashed(p.name))
	if jsonType(p.kind) == "array" {
		word += "…"
	}
	if !p.required {
		word = "[" + word + "]"
	}
	return word
}

// spelling is how a parameter is typed in a shell; empty if it cannot be.
func (p parameter) spelling() string {
	var ways []string
	if p.positional {
		ways = append(ways, strings.Trim(p.placeholder(), "[]"))
	}
	if p.flag != "-" && (!p.positional || p.flag != dashed(p.name)) {
		value := map[string]string{"string": " TEXT", "array": " TEXT", "integer": " N", "number": " N", "object": " JSON"}
		ways = append(ways, "--"+p.flag+value[jsonType(p.kind)])
	}
	return strings.Join(ways, ", ")
}

// explanation is a parameter's description with its values and its default.
func (p parameter) explanation() string {
	var parts []string
	if p.help != "" {
		parts = append(parts, strings.TrimSuffix(p.help, "."))
	}
	if p.enum != nil || p.bounds != "" || p.help == "" {
		parts = append(parts, p.allowed())
	}
	if p.fallback != "" {
		parts = append(parts, "default "+p.fallback)
	}
	return strings.Join(parts, "; ")
}

func (t tool) help() plainText {
	return plainText(columns(func(row func(string, ...any)) {
		row("%s\n\n%s\n", t.usage(), t.about)
		if t.example != "" {
			for line := range strings.Lines(t.example) {
				row("  page-scanner %s %s", t.command, strings.TrimSpace(line))
			}
			row("")
		}
		for _, p := range append(t.parameters(false), t.commonParameters()...) {
			if p.spelling() != "" {
				row("  %s\t%s", p.spelling(), p.explanation())
			}
		}
	}))
}
