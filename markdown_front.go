// The YAML front matter of a Markdown capture: its writer, and a reader for the little of YAML that it uses.

package main

import (
	"strconv"
	"strings"
)

// frontMatter heads a Markdown capture. An undeclared language is empty.
type frontMatter struct{ Title, Source, Captured, Language string }

// String returns the block and the blank line after it. Values are quoted, and Go's escapes are all YAML's too, so no
// text from a page can end a value or the block.
func (f frontMatter) String() string {
	quote := func(s string) string { return strconv.Quote(strings.ToValidUTF8(s, "\ufffd")) }
	language := "null"
	if f.Language != "" {
		language = quote(f.Language)
	}
	return "---\ntitle: " + quote(f.Title) + "\nsource: " + quote(f.Source) + "\ncaptured: " + quote(f.Captured) +
		"\nlanguage: " + language + "\n---\n\n"
}

// isCapture reports whether the front matter is one that we wrote.
func (f frontMatter) isCapture() bool { return f.Source != "" && f.Captured != "" }

// parseFrontMatter splits text, as decodeText gives it, into its front matter and its body, which is a suffix of text
// and starts after the blank line. Text with no front matter is all body.
func parseFrontMatter(text string) (front frontMatter, body string) {
	first, rest, _ := strings.Cut(strings.TrimLeft(text, "\n"), "\n")
	if strings.TrimSpace(first) != "---" {
		return frontMatter{}, text
	}
	fields := map[string]*string{
		"title": &front.Title, "source": &front.Source, "captured": &front.Captured, "language": &front.Language,
	}
	for keys := 0; rest != ""; {
		var line string
		line, rest, _ = strings.Cut(rest, "\n")
		line = strings.TrimRight(line, " \t")
		key, value, isPair := strings.Cut(line+" ", ": ")
		switch {
		case (line == "---" || line == "...") && keys > 0:
			return front, strings.TrimPrefix(rest, "\n")
		case line == "" || strings.ContainsAny(line[:1], " \t#-"):
			// Blank, a comment, or part of a value that we have no use for.
		case !isPair:
			return frontMatter{}, text // Prose under a thematic break.
		default:
			keys++
			if field := fields[strings.ToLower(key)]; field != nil {
				*field = yamlScalar(strings.TrimSpace(value))
			}
		}
	}
	return frontMatter{}, text
}

// yamlScalar reads a one-line value in any of the three styles, since editors rewrite front matter.
func yamlScalar(value string) string {
	if len(value) > 1 && value[0] == '\'' && value[len(value)-1] == '\'' {
		return strings.ReplaceAll(value[1:len(value)-1], "''", "'")
	}
	if unquoted, err := strconv.Unquote(value); err == nil && value[0] == '"' {
		return unquoted
	}
	if value == "null" || value == "~" {
		return ""
	}
	return value
}
