// Compares two sets of DTCG tokens.

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// tokensDiff is the result of diff_captures for two designs.
type tokensDiff struct {
	Kind     string        `json:"kind"`
	Changed  bool          `json:"changed"`
	Added    []tokenChange `json:"added"`
	Removed  []tokenChange `json:"removed"`
	Modified []tokenChange `json:"modified"`
}

type tokenChange struct {
	Token string `json:"token"`
	Old   string `json:"old,omitempty"`
	New   string `json:"new,omitempty"`
}

// comparedToken is a token with its aliases followed.
type comparedToken struct {
	path, value string
	numbered    bool   // its name is only its rank by use
	place       string // where it was drawn
}

// parseTokenSet reads a tokens.json. The error completes the sentence "The file ...".
func parseTokenSet(data []byte) ([]comparedToken, error) {
	text, err := decodeText(data)
	if err != nil {
		return nil, err
	}
	var root map[string]any
	if err := json.Unmarshal([]byte(text), &root); err != nil {
		return nil, fmt.Errorf("is not a JSON object (%w)", err)
	}
	found := map[string]map[string]any{}
	var walk func(path string, group map[string]any, depth int)
	walk = func(path string, group map[string]any, depth int) {
		if _, isToken := group["$value"]; isToken {
			found[path] = group
			return
		}
		for name, member := range group {
			if inner, ok := member.(map[string]any); ok && depth < 32 &&
				(!strings.HasPrefix(name, "$") || name == "$root") {
				walk(strings.TrimPrefix(path+"."+name, "."), inner, depth+1)
			}
		}
	}
	if walk("", root, 0); len(found) == 0 && root["$description"] == nil {
		return nil, errors.New("holds no design tokens")
	}
	member := func(value any, names ...string) any {
		for _, name := range names {
			object, _ := value.(map[string]any)
			value = object[name]
		}
		return value
	}
	resolve := func(token map[string]any, mode string) (value any) {
		for hops := 0; token != nil && hops < 32; hops++ {
			if value = member(token, "$extensions", "mode", mode); value == nil {
				value = token["$value"]
			}
			reference, _ := value.(string)
			if token = nil; strings.HasPrefix(reference, "{") {
				token = found[strings.Trim(reference, "{}")]
			}
		}
		return value
	}
	var tokens []comparedToken
	for _, path := range slices.Sorted(maps.Keys(found)) {
		ours := member(found[path], "$extensions", "page-scanner")
		t := comparedToken{path, tokenText(resolve(found[path], "")), ours != nil && member(ours, "declared") == nil,
			fmt.Sprint(member(ours, "properties"), member(ours, "samples"))}
		if dark := tokenText(resolve(found[path], "dark")); dark != t.value {
			t.value += " (dark: " + dark + ")"
		}
		if angle, _, _ := strings.Cut(fmt.Sprint(member(ours, "css")), "rgb"); strings.Contains(angle, "gradient(") {
			t.value = strings.TrimRight(angle, ", ") + ") " + t.value // DTCG has no place for a gradient's direction
		}
		tokens = append(tokens, t)
	}
	return tokens, nil
}

// tokenText spells a DTCG value much as CSS would.
func tokenText(value any) string {
	var parts []string
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			parts = append(parts, tokenText(item))
		}
		return strings.Join(parts, ", ")
	case map[string]any:
		if value["unit"] != nil {
			return fmt.Sprint(value["value"]) + fmt.Sprint(value["unit"])
		}
		if space := value["colorSpace"]; space != nil {
			alpha, given := value["alpha"]
			if !given {
				alpha = 1
			}
			text := fmt.Sprintf("color(%v %s / %v)", space, tokenText(value["components"]), alpha)
			if c, ok := parseColor(text); ok {
				text = c.String()
			}
			if hex, ok := value["hex"].(string); ok && text[0] == '#' && !strings.EqualFold(hex, text) {
				text += " (hex " + hex + ")"
			}
			return text
		}
		for _, name := range slices.Sorted(maps.Keys(value)) {
			parts = append(parts, name+" "+tokenText(value[name]))
		}
		return strings.Join(parts, " ")
	}
	return fmt.Sprint(value)
}

// diffTokens pairs declared tokens by name. A numbered token changes its number when others are used more, so those
// are paired by value, then by where they were drawn, and only then by name.
func diffTokens(before, after []comparedToken) *tokensDiff {
	d := &tokensDiff{Kind: "design", Added: []tokenChange{}, Removed: []tokenChange{}, Modified: []tokenChange{}}
	for round := range 3 {
		key := func(t comparedToken) string {
			if group, _, _ := strings.Cut(t.path, "."); t.numbered && round < 2 {
				return group + "\x00" + []string{t.value, t.place}[round]
			}
			return t.path
		}
		waiting, paired := map[string][]comparedToken{}, map[string]bool{}
		for _, t := range before {
			waiting[key(t)] = append(waiting[key(t)], t)
		}
		after = slices.DeleteFunc(slices.Clone(after), func(t comparedToken) bool {
			twins := waiting[key(t)]
			if len(twins) == 0 {
				return false
			}
			if waiting[key(t)], paired[twins[0].path] = twins[1:], true; twins[0].value != t.value {
				d.Modified = append(d.Modified, tokenChange{t.path, twins[0].value, t.value})
			}
			return true
		})
		before = slices.DeleteFunc(slices.Clone(before), func(t comparedToken) bool { return paired[t.path] })
	}
	for _, t := range before {
		d.Removed = append(d.Removed, tokenChange{Token: t.path, Old: t.value})
	}
	for _, t := range after {
		d.Added = append(d.Added, tokenChange{Token: t.path, New: t.value})
	}
	d.Changed = len(d.Added)+len(d.Removed)+len(d.Modified) > 0
	return d
}

// String is the comparison for a terminal.
func (d *tokensDiff) String() string {
	var text strings.Builder
	for _, c := range d.Removed {
		fmt.Fprintf(&text, "- %s: %s\n", c.Token, c.Old)
	}
	for _, c := range d.Added {
		fmt.Fprintf(&text, "+ %s: %s\n", c.Token, c.New)
	}
	for _, c := range d.Modified {
		fmt.Fprintf(&text, "~ %s: %s → %s\n", c.Token, c.Old, c.New)
	}
	return text.String() + fmt.Sprintf("Tokens: %d added, %d removed, %d changed.", len(d.Added), len(d.Removed),
		len(d.Modified))
}
