// Shell completion. The shell's script asks the binary, which answers from the command table.

package main

import (
	"slices"
	"strings"
)

var completionScripts = map[string]string{
	"bash": `_page_scanner() { COMPREPLY=($(page-scanner completion --next -- "${COMP_WORDS[@]:1:COMP_CWORD}")); }
complete -o default -F _page_scanner page-scanner`,
	"zsh": `_page_scanner() { compadd -- $(page-scanner completion --next -- "${(@)words[2,CURRENT]}") || _files }
compdef _page_scanner page-scanner`,
	"fish": `complete -c page-scanner -a '(set -l typed (commandline -opc); set -l word (commandline -ct)
	page-scanner completion --next -- $typed[2..] "$word")'`,
}

type completionArgs struct {
	Words []string `json:"shell" arg:"required,positional" flag:"-" about:"bash, zsh or fish"`
	Next  bool     `json:"next" about:"for those scripts: take the words typed so far, and list what the last can become"`
}

func completionCommand(_ *call, args *completionArgs) (any, error) {
	if args.Next {
		return plainText(strings.Join(completions(args.Words), "\n")), nil
	}
	script, ok := completionScripts[strings.ToLower(strings.Join(args.Words, " "))]
	if !ok {
		return nil, fail(errBadArgument, "There is no completion for %q.", strings.Join(args.Words, " ")).hint("Give bash, zsh or fish.")
	}
	return plainText(script), nil
}

// completions lists the commands, flags or values that the last word can become. With none, a shell offers files.
func completions(words []string) (choices []string) {
	last := words[len(words)-1]
	t, err := findCommand(words[0])
	switch {
	case len(words) == 1 || t.name == "help":
		for _, t := range commandTable() {
			choices = append(choices, t.command)
		}
	case t.name == "completion":
		choices = []string{"bash", "zsh", "fish"}
	case err == nil:
		for _, p := range append(t.parameters(false), t.commonParameters()...) {
			if words[len(words)-2] == "--"+p.flag && jsonType(p.kind) != "boolean" {
				choices = slices.Clone(p.enum)
				break
			}
			if !strings.HasPrefix(last, "-") && p.positional {
				choices = append(choices, p.enum...)
			} else if strings.HasPrefix(last, "-") && p.flag != "-" {
				choices = append(choices, "--"+p.flag)
			}
		}
	}
	return slices.DeleteFunc(choices, func(choice string) bool { return !strings.HasPrefix(choice, last) })
}
