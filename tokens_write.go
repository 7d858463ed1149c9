// Writes tokens as DTCG JSON, as a style sheet and as a Tailwind preset, and the measurements behind them.

package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// designMark is in each of our files. A file of the same name without it is somebody's own, and is not replaced.
const designMark = "measured by page-scanner"

// orderedJSON is an object that keeps its members in order: a name, a value, a name, and so on.
type orderedJSON []any

func (o orderedJSON) MarshalJSON() ([]byte, error) {
	text := []byte("{")
	for i, member := range o {
		encoded, err := compactJSON(member)
		if err != nil {
			return nil, err
		}
		if i > 0 {
			text = append(text, ",:"[i%2])
		}
		text = append(text, encoded...)
	}
	return append(text, '}'), nil
}

// indented cannot fail on our values, which hold no channel and no NaN.
func (o orderedJSON) indented() []byte {
	var text bytes.Buffer
	compact, _ := o.MarshalJSON()
	_ = json.Indent(&text, compact, "", "  ")
	return append(text.Bytes(), '\n')
}

func dtcgColor(c cssColor) orderedJSON {
	for i, x := range c.components {
		c.components[i] = roundTo(x, 5)
	}
	if c.space == "display-p3-linear" { // the one CSS space that DTCG lacks
		c.space, c.components = "xyz-d65", c.components.by(colorP3ToXYZ)
	}
	return orderedJSON{"colorSpace", c.space, "components", c.components, "alpha", c.alpha, "hex", c.hex()}
}

func dtcgPixels(n float64) orderedJSON { return orderedJSON{"value", n, "unit", "px"} }

// dtcgText keeps a page's text from being read as a reference to a token.
func dtcgText(text string) string { return strings.NewReplacer("{", "(", "}", ")").Replace(text) }

// dtcgValue converts a value to the form that DTCG 2025.10 gives its type.
func dtcgValue(group, css string) any {
	var list []orderedJSON
	switch group {
	case "color":
		c, _ := parseColor(css)
		return dtcgColor(c)
	case "gradient":
		for _, stop := range cssGradientStops(css) {
			list = append(list, orderedJSON{"color", dtcgColor(stop.color), "position", stop.position})
		}
		return list
	case "shadow":
		for _, layer := range cssShadowLayers(css) {
			list = append(list, orderedJSON{"color", dtcgColor(layer.color), "offsetX", dtcgPixels(layer.lengths[0]),
				"offsetY", dtcgPixels(layer.lengths[1]), "blur", dtcgPixels(layer.lengths[2]),
				"spread", dtcgPixels(layer.lengths[3]), "inset", layer.inset})
		}
		return list
	case "fontFamily":
		names := cssFamilies(css)
		for i := range names {
			names[i] = dtcgText(names[i])
		}
		return names
	case "typography":
		font := parseDesignFont(css) // DTCG has no `normal` line height: 1.2 is the usual stand-in
		return orderedJSON{"fontFamily", dtcgValue("fontFamily", font.family),
			"fontSize", dtcgPixels(cssNumber(font.size)), "fontWeight", cssNumber(font.weight),
			"letterSpacing", dtcgPixels(cssNumber(font.spacing)), "lineHeight", cmp.Or(cssNumber(font.lineHeight), 1.2)}
	case "duration":
		return orderedJSON{"value", cssNumber(css), "unit", "ms"}
	case "easing":
		return cssCurve(css)
	}
	if strings.HasSuffix(css, "em") { // DTCG has no em: this is right for text of the root's size
		return orderedJSON{"value", cssNumber(css), "unit", "rem"}
	} else if strings.HasSuffix(css, "px") {
		return dtcgPixels(cssNumber(css))
	}
	return cssNumber(css)
}

// tokensJSON is tokens.json. Both schemes are in `$extensions.mode`, where Terrazzo reads them.
func (d *designTokens) tokensJSON() []byte {
	file := orderedJSON{"$description", "Design tokens " + designMark + " on " + dtcgText(d.pages[0])}
	for _, group := range tokenGroups {
		var members orderedJSON
		for _, t := range d.groups[group.name] {
			var values [2]any
			for i, css := range t.values {
				if values[i] = dtcgValue(t.group, css); t.aliases[i] != nil {
					values[i] = "{" + t.group + "." + t.aliases[i].name + "}"
				}
			}
			ours := orderedJSON{"css", dtcgText(t.values[0]), "uses", t.measure.Uses,
				"properties", slices.Sorted(maps.Keys(t.measure.Roles)), "samples", t.measure.Samples}
			if t.declared {
				ours = append(ours, "declared", dtcgText(t.property))
			}
			extensions, kind := orderedJSON{"page-scanner", ours}, group.dtcg
			if t.themed() {
				extensions = append(extensions, "mode", orderedJSON{"light", values[0], "dark", values[1]})
			}
			if t.group == "lineHeight" && strings.HasSuffix(t.values[0], "px") {
				kind = "dimension"
			}
			members = append(members, t.name,
				orderedJSON{"$type", kind, "$value", values[0], "$extensions", extensions})
		}
		if members != nil {
			file = append(file, group.name, members)
		}
	}
	return file.indented()
}

// declarations gives a token's lines of tokens.css under one scheme.
func (t *designToken) declarations(scheme int) []string {
	name, value := cssEscape(t.property), t.values[scheme]
	if alias := t.aliases[scheme]; alias != nil {
		value = "var(" + cssEscape(alias.property) + ")"
	} else if t.group == "typography" {
		font := parseDesignFont(value)
		if value = font.shorthand(); font.spacing != "" {
			return []string{name + ": " + value + ";", name + "-letter-spacing: " + font.spacing + ";"}
		}
	}
	return []string{name + ": " + value + ";"}
}

// tokensCSS is tokens.css.
func (d *designTokens) tokensCSS() []byte {
	var light, dark []string
	for _, group := range tokenGroups {
		for i, t := range d.groups[group.name] {
			if i == 0 {
				light = append(light, "/* "+group.name+" */")
			}
			if light = append(light, t.declarations(0)...); t.themed() {
				dark = append(dark, t.declarations(1)...)
			}
		}
	}
	css := "/* Design tokens " + designMark + ". */\n\n:root {\n  " + strings.Join(light, "\n  ") + "\n}\n"
	if dark != nil {
		css += "\n@media (prefers-color-scheme: dark) {\n  :root {\n    " + strings.Join(dark, "\n    ") + "\n  }\n}\n"
	}
	if dark != nil && d.darkSwitch != "" {
		css += "\n" + d.darkSwitch + " {\n  " + strings.Join(dark, "\n  ") + "\n}\n"
	}
	return []byte(css)
}

// tailwindPreset is tailwind.preset.js. All that came from the page is in JSON strings.
func (d *designTokens) tailwindPreset() []byte {
	sections := map[string]orderedJSON{}
	for _, group := range tokenGroups {
		for _, t := range d.groups[group.name] {
			var value any = t.values[0]
			if font := parseDesignFont(t.values[0]); t.group == "typography" {
				value = []any{font.size, orderedJSON{"lineHeight", font.lineHeight, "fontWeight", font.weight,
					"letterSpacing", cmp.Or(font.spacing, "normal")}}
			} else if t.themed() && t.group != "breakpoint" {
				value = fmt.Sprintf("var(%s, %s)", cssEscape(t.property), t.values[0])
			}
			sections[group.tailwind] = append(sections[group.tailwind], t.name, value)
		}
	}
	preset := orderedJSON{"theme", orderedJSON{"extend", sections}}
	if d.darkSwitch != "" {
		preset = append(preset, "darkMode", []string{"selector", d.darkSwitch})
	}
	return fmt.Appendf(nil, "// Design tokens %s. Load tokens.css too, for the dark scheme.\n"+
		"module.exports = %s;\n", designMark, bytes.TrimSpace(preset.indented()))
}

// extractJSON is extract.json: every value that was counted, token or not. `more` is the account of the pages.
func (d *designTokens) extractJSON(more ...any) []byte {
	file := append(orderedJSON{"about", "Values " + designMark, "source", d.pages[0], "darkDiffers", d.darkDiffers(),
		"darkSwitch", d.darkSwitch}, more...)
	for i, scheme := range d.schemes() {
		measures := orderedJSON{}
		for _, group := range tokenGroups {
			measures = append(measures, group.name, append([]*designMeasure{}, scheme.ranked(group.name)...))
		}
		declared := orderedJSON{}
		for _, name := range slices.Sorted(maps.Keys(scheme.declared)) {
			if p := scheme.declared[name]; p.Value != "" {
				declared = append(declared, name, shorten(p.Value, 500))
			}
		}
		file = append(file, []string{"light", "dark"}[i],
			append(measures, "declared", declared, "contrast", append([]*contrastPair{}, scheme.pairs()...)))
	}
	return append(file, "unusedDeclared", d.unused).indented()
}

// designReport is a Markdown file being written. Text from a page goes into it only through reportCode.
type designReport struct{ bytes.Buffer }

func (r *designReport) line(format string, args ...any) {
	_, _ = fmt.Fprintf(r, format+"\n", args...)
}

// table writes a heading and a table, or nothing if there are no rows. Bars part the names of the columns.
func (r *designReport) table(heading, columns string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	r.line("\n%s\n\n| %s |\n|%s", heading, strings.ReplaceAll(columns, "|", " | "),
		strings.Repeat("---|", len(rows[0])))
	for _, row := range rows {
		r.line("| %s |", strings.Join(row, " | "))
	}
}

// reportCode makes code spans that no text can end, or turn into HTML or another cell.
func reportCode(texts ...string) string {
	safe := strings.NewReplacer("`", "'", "|", "¦", "<", "‹", "](", "] (")
	var spans []string
	for _, text := range texts {
		if text = strings.Join(strings.Fields(text), " "); text != "" {
			spans = append(spans, "`"+safe.Replace(shorten(text, 200))+"`")
		}
	}
	return strings.Join(spans, ", ")
}
