// Writing a design folder: the files that programs load, DESIGN.md, and the audit.

package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// --- The files that programs load: DTCG tokens with their resolver, a style sheet, Tailwind's two forms, and the
// measurements behind them.

// designMark is in each of our files. A file of the same name without it is somebody's own, and is not replaced.
const designMark = "measured by page-scanner"

// designFile is one file of a design's folder.
type designFile struct {
	name string
	data []byte
}

// files gives all that every design has. `account` tells extract.json how the pages were read.
func (d *designTokens) files(clusters []*auditCluster, account jsonFields) []designFile {
	return []designFile{
		{"tokens.json", d.tokensJSON()},
		{"tokens.dark.json", d.darkTokensJSON()},
		{"tokens.resolver.json", resolverJSON()},
		{"tokens.css", d.tokensCSS()},
		{"tailwind.preset.js", d.tailwindPreset()},
		{"tailwind.theme.css", d.tailwindTheme()},
		{"DESIGN.md", d.guide()},
		{"audit.md", d.auditReport(clusters)},
		{"contrast.md", d.contrastReport()},
		{"extract.json", d.extractJSON(account)},
	}
}

// indentedJSON cannot fail on our values, which hold no channel and no NaN.
func indentedJSON(fields jsonFields) []byte {
	var text bytes.Buffer
	compact, _ := fields.MarshalJSON()
	_ = json.Indent(&text, compact, "", "  ")
	return append(text.Bytes(), '\n')
}

func dtcgColor(c cssColor) jsonFields {
	if c.space == "display-p3-linear" { // the one CSS space that DTCG lacks
		c.space, c.components = "xyz-d65", c.components.by(colorP3ToXYZ)
	}
	for i, x := range c.components {
		c.components[i] = roundTo(x, 5)
	}
	return jsonFields{{"colorSpace", c.space}, {"components", c.components}, {"alpha", c.alpha}, {"hex", c.hex()}}
}

func dtcgPixels(n float64) jsonFields { return jsonFields{{"value", n}, {"unit", "px"}} }

// dtcgText keeps a page's text from being read as a reference to a token.
func dtcgText(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "{", "("), "}", ")")
}

// dtcgNormalLineHeight is the usual stand-in for `normal`, which DTCG lacks.
const dtcgNormalLineHeight = 1.2

// dtcgValue converts a value to the form that DTCG 2025.10 gives its type.
func dtcgValue(group, css string) any {
	var list []any
	switch group {
	case "color":
		c, _ := parseColor(css)
		return dtcgColor(c)
	case "gradient":
		for _, stop := range cssGradientStops(css) {
			list = append(list, jsonFields{{"color", dtcgColor(stop.color)}, {"position", stop.position}})
		}
		return list
	case "shadow":
		for _, layer := range cssShadowLayers(css) {
			list = append(list, jsonFields{{"color", dtcgColor(layer.color)},
				{"offsetX", dtcgPixels(layer.lengths[0])}, {"offsetY", dtcgPixels(layer.lengths[1])},
				{"blur", dtcgPixels(layer.lengths[2])}, {"spread", dtcgPixels(layer.lengths[3])}, {"inset", layer.inset}})
		}
		return list
	case "fontFamily":
		for _, name := range cssFamilies(css) {
			list = append(list, dtcgText(name))
		}
		return list
	case "typography":
		font := parseDesignFont(css)
		return jsonFields{{"fontFamily", dtcgValue("fontFamily", font.family)},
			{"fontSize", dtcgPixels(cssNumber(font.size))}, {"fontWeight", cssNumber(font.weight)},
			{"letterSpacing", dtcgPixels(cssNumber(font.spacing))},
			{"lineHeight", cmp.Or(cssNumber(font.lineHeight), dtcgNormalLineHeight)}}
	case "duration":
		return jsonFields{{"value", cssNumber(css)}, {"unit", "ms"}}
	case "easing":
		return cssCurve(css)
	}
	if strings.HasSuffix(css, "px") {
		return dtcgPixels(cssNumber(css))
	}
	return cssNumber(css)
}

// dtcg gives the token's $value in one scheme. DTCG has no `em`, so that is the size as drawn.
func (t *designToken) dtcg(scheme int) any {
	if alias := t.aliases[scheme]; alias != nil {
		return "{" + alias.group + "." + alias.name + "}"
	}
	return dtcgValue(t.group, t.values[scheme])
}

// facts is what we add to a token in `$extensions`.
func (t *designToken) facts() (facts jsonFields) {
	if t.role != "" {
		facts.set("role", t.role)
	}
	facts.set("css", dtcgText(t.css(inLight)))
	facts.set("uses", t.measure.Uses)
	facts.set("properties", slices.Sorted(maps.Keys(t.measure.Properties)))
	facts.set("samples", t.measure.Samples)
	if t.declared {
		facts.set("declared", dtcgText(t.property))
	}
	if t.scope != "" {
		facts.set("scope", dtcgText(t.scope))
	}
	return facts
}

// dtcgFile groups the tokens that `describe` has something to say of.
func (d *designTokens) dtcgFile(title string, describe func(*designToken) jsonFields) jsonFields {
	file := jsonFields{{"$description", title + " " + designMark + " on " + dtcgText(d.pages[0])}}
	for _, group := range tokenGroups {
		var members jsonFields
		for _, t := range d.groups[group.name] {
			if described := describe(t); described != nil && group.dtcg != "" {
				members = append(members, jsonField{t.name, described})
			}
		}
		if members != nil {
			file.set(group.name, members)
		}
	}
	return file
}

// tokensJSON is tokens.json, the light scheme. `$extensions.mode` has both, so that the file compares on its own.
func (d *designTokens) tokensJSON() []byte {
	file := d.dtcgFile("Design tokens", func(t *designToken) jsonFields {
		extensions := jsonFields{{"page-scanner", t.facts()}}
		if t.themed() {
			extensions.set("mode", jsonFields{{"light", t.dtcg(inLight)}, {"dark", t.dtcg(inDark)}})
		}
		return jsonFields{{"$type", t.dtcgType()}, {"$value", t.dtcg(inLight)}, {"$extensions", extensions}}
	})
	var untyped jsonFields
	for _, t := range d.groups["other"] {
		facts := t.facts()
		if t.themed() {
			facts.set("dark", t.values[inDark])
		}
		untyped = append(untyped, jsonField{t.name, facts})
	}
	if untyped != nil {
		file.set("$extensions", jsonFields{{"page-scanner", jsonFields{{"other", untyped}}}})
	}
	return indentedJSON(file)
}

// darkTokensJSON is tokens.dark.json: the tokens that the dark scheme changes, to be laid over tokens.json.
func (d *designTokens) darkTokensJSON() []byte {
	return indentedJSON(d.dtcgFile("Dark values of the design tokens", func(t *designToken) jsonFields {
		if !t.themed() {
			return nil
		}
		return jsonFields{{"$type", t.dtcgType()}, {"$value", t.dtcg(inDark)}}
	}))
}

// resolverJSON is tokens.resolver.json, by the DTCG Resolver Module 2025.10.
func resolverJSON() []byte {
	references := func(targets ...string) []jsonFields {
		list := []jsonFields{}
		for _, target := range targets {
			list = append(list, jsonFields{{"$ref", target}})
		}
		return list
	}
	contexts := jsonFields{{"light", references()}, {"dark", references("tokens.dark.json")}}
	return indentedJSON(jsonFields{
		{"version", "2025.10"},
		{"description", "The colour schemes of the design tokens " + designMark},
		{"sets", jsonFields{{"base", jsonFields{{"sources", references("tokens.json")}}}}},
		{"modifiers", jsonFields{{"theme", jsonFields{{"contexts", contexts}, {"default", "light"}}}}},
		{"resolutionOrder", references("#/sets/base", "#/modifiers/theme")},
	})
}

// declarations gives a token's lines of tokens.css under one scheme.
func (t *designToken) declarations(scheme int) []string {
	name := cssEscape(t.property)
	if alias := t.aliases[scheme]; alias != nil {
		return []string{name + ": var(" + cssEscape(alias.property) + ");"}
	}
	if t.group != "typography" {
		return []string{name + ": " + t.css(scheme) + ";"}
	}
	font := parseDesignFont(t.values[scheme])
	lines := []string{name + ": " + font.shorthand() + ";"}
	if font.spacing != "" {
		lines = append(lines, name+"-letter-spacing: "+font.spacing+";")
	}
	return lines
}

// cssBlock indents lines inside each of the preludes in turn, the outermost first.
func cssBlock(lines []string, preludes ...string) string {
	for _, prelude := range slices.Backward(preludes) {
		block := []string{prelude + " {"}
		for _, line := range lines {
			block = append(block, "  "+line)
		}
		lines = append(block, "}")
	}
	return "\n" + strings.Join(lines, "\n") + "\n"
}

// darkBlocks applies the dark lines by the person's preference, and by the site's own switch if it has one.
func (d *designTokens) darkBlocks(lines []string) string {
	if lines == nil {
		return ""
	}
	css := cssBlock(lines, "@media (prefers-color-scheme: dark)", ":root")
	if d.darkSwitch != "" {
		css += cssBlock(lines, d.darkSwitch)
	}
	return css
}

// tokensCSS is tokens.css.
func (d *designTokens) tokensCSS() []byte {
	var light, dark []string
	for _, group := range tokenGroups {
		for i, t := range d.groups[group.name] {
			if i == 0 {
				light = append(light, "/* "+group.name+" */")
			}
			if t.role != "" {
				light = append(light, "/* role: "+t.role+" */")
			}
			light = append(light, t.declarations(inLight)...)
			if t.themed() {
				dark = append(dark, t.declarations(inDark)...)
			}
		}
	}
	return []byte("/* Design tokens " + designMark + ". */\n" + cssBlock(light, ":root") + d.darkBlocks(dark))
}

// presetValue gives a token as Tailwind's JavaScript configuration takes it.
func (t *designToken) presetValue() any {
	if t.group == "typography" {
		font := parseDesignFont(t.values[inLight])
		return []any{font.size, jsonFields{{"lineHeight", font.lineHeight}, {"fontWeight", font.weight},
			{"letterSpacing", cmp.Or(font.spacing, "normal")}}}
	}
	value := t.css(inLight)
	if t.themed() && t.group != "breakpoint" {
		value = fmt.Sprintf("var(%s, %s)", cssEscape(t.property), value)
	}
	// For `bg-brand/50` Tailwind 3 takes a hex colour apart. In any other it needs to be shown where the opacity goes.
	if t.group == "color" && !strings.HasPrefix(value, "#") {
		value = "color-mix(in srgb, " + value + " calc(<alpha-value> * 100%), transparent)"
	}
	return value
}

// tailwindPreset is tailwind.preset.js. All that came from the page is in JSON strings.
func (d *designTokens) tailwindPreset() []byte {
	sections := map[string]jsonFields{}
	for _, group := range tokenGroups {
		for _, t := range d.groups[group.name] {
			if group.tailwind3 != "" {
				sections[group.tailwind3] = append(sections[group.tailwind3], jsonField{t.name, t.presetValue()})
			}
		}
	}
	preset := jsonFields{{"theme", jsonFields{{"extend", sections}}}}
	if d.darkSwitch != "" {
		preset.set("darkMode", []string{"selector", d.darkSwitch})
	}
	return fmt.Appendf(nil, "// Design tokens %s. Load tokens.css too, for the dark scheme.\n"+
		"module.exports = %s;\n", designMark, bytes.TrimSpace(indentedJSON(preset)))
}

// themeVariables gives a token's lines of tailwind.theme.css under one scheme.
func (t *designToken) themeVariables(namespace string, scheme int) []string {
	name := "--" + namespace + "-" + t.name
	if t.group != "typography" {
		return []string{name + ": " + t.css(scheme) + ";"}
	}
	font := parseDesignFont(t.values[scheme])
	return []string{
		name + ": " + font.size + ";",
		name + "--line-height: " + font.lineHeight + ";",
		name + "--font-weight: " + font.weight + ";",
		name + "--letter-spacing: " + cmp.Or(font.spacing, "normal") + ";",
	}
}

// tailwindTheme is tailwind.theme.css, for Tailwind 4. It needs no other file.
func (d *designTokens) tailwindTheme() []byte {
	var light, dark []string
	for _, group := range tokenGroups {
		for _, t := range d.groups[group.name] {
			if group.tailwind4 == "" {
				continue
			}
			light = append(light, t.themeVariables(group.tailwind4, inLight)...)
			if t.values[inLight] != t.values[inDark] && t.group != "breakpoint" {
				dark = append(dark, t.themeVariables(group.tailwind4, inDark)...)
			}
		}
	}
	css := "/* Design tokens " + designMark + ". Import this after tailwindcss. */\n"
	if d.darkSwitch != "" {
		css += fmt.Sprintf("\n@custom-variant dark (&:where(%s, %[1]s *));\n", d.darkSwitch)
	}
	return []byte(css + cssBlock(light, "@theme") + d.darkBlocks(dark))
}

// extractJSON is extract.json: every value that was counted, token or not.
func (d *designTokens) extractJSON(account jsonFields) []byte {
	const maxValue = 500
	file := append(jsonFields{{"about", "Values " + designMark}, {"source", d.pages[0]},
		{"darkDiffers", d.darkDiffers()}, {"darkSwitch", d.darkSwitch}}, account...)
	for i, scheme := range d.schemes() {
		var measures, declared jsonFields
		for _, group := range tokenGroups {
			if group.prefix != "" {
				measures.set(group.name, append([]*designMeasure{}, scheme.ranked(group.name)...))
			}
		}
		for _, name := range slices.Sorted(maps.Keys(scheme.declared)) {
			declared = append(declared, jsonField{name, shorten(scheme.declared[name].Value, maxValue)})
		}
		measures.set("declared", declared)
		measures.set("contrast", append([]*contrastPair{}, scheme.pairs()...))
		file.set([]string{inLight: "light", inDark: "dark"}[i], measures)
	}
	file.set("unusedDeclared", d.unused)
	return indentedJSON(file)
}

// --- DESIGN.md, in the format of github.com/google-labs-code/design.md: tokens in YAML, then a few lines on each.
//
// Coding agents read this file as guidance, so nothing that a page wrote may get into it: no text, title, selector or
// name of a property. It holds numbers, colours and our own words. The one exception is the name of a font, which
// guideFonts keeps to a few short names.

// guideColors gives each role the name that the format recommends, where it has one, and says what it is for.
var guideColors = []struct{ role, name, use string }{
	{roleAction, "primary", "The fill of the main button"},
	{rolePage, "background", "Behind the whole page"},
	{roleSurface, "surface", "Cards, panels and other blocks on the page"},
	{roleText, "on-surface", "Body text"},
	{roleMutedText, "on-surface-variant", "Captions and other muted text"},
	{roleBorder, "outline", "Borders and dividers"},
	{roleLink, "link", "Links"},
}

var guideTextLevels = []string{"headline-lg", "headline-md", "headline-sm", "body-md", "body-sm", "label-md", "code"}

const (
	guideMaxFonts   = 3
	guidePillRadius = 100 // px
	guideMostSpace  = 128 // px: a wider margin makes room for a column
)

// designGuide is what DESIGN.md says.
type designGuide struct {
	*designTokens
	colors  [2]map[string]string // in each scheme, by role
	fonts   map[string]designFont
	rounded []jsonField
	spacing []jsonField
	button  map[string]string // the style of the primary action, or nil
}

// guide is DESIGN.md.
func (d *designTokens) guide() []byte {
	g := &designGuide{designTokens: d, fonts: d.guideFonts()}
	for scheme, judge := range d.judges {
		g.colors[scheme] = maps.Clone(judge.leading)
		// The format wants a primary colour even of a site that has no filled button.
		g.colors[scheme][roleAction] = cmp.Or(judge.primary, g.colors[scheme][roleLink], judge.ink, "#000000")
	}
	if button := d.light.purposes.buttons[d.judges[inLight].primary]; button != nil {
		g.button = button.style
	}
	g.rounded = d.guideRadii()
	// A fraction of a pixel comes from `em`, and is no step of a scale.
	steps := slices.DeleteFunc(d.guideLengths("spacing"), func(css string) bool {
		return strings.Contains(css, ".") || cssNumber(css) > guideMostSpace
	})
	g.spacing = guideScale(steps, "xs", "sm", "md", "lg", "xl", "2xl", "3xl")
	var r designReport
	r.line("---")
	writeYAML(&r, g.frontMatter(), "")
	r.line("---")
	g.writeProse(&r)
	return r.Bytes()
}

// guideFontName matches what looks like the name of a font: at most four short words.
var guideFontName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[A-Za-z][A-Za-z0-9-]*( [A-Za-z0-9]+){0,3}$`)
})

// guideFonts gives the usual style of each level of text. Of a stack of fonts it keeps the first and the generic one,
// and over all levels only a few names, so that they cannot add up to a sentence.
func (d *designTokens) guideFonts() map[string]designFont {
	const maxName = 24
	generic := []string{"serif", "sans-serif", "monospace", "system-ui", "cursive"}
	fonts, names := map[string]designFont{}, []string{}
	for _, level := range append([]string{"body-md"}, guideTextLevels...) {
		style := mostFrequent(d.light.purposes.fonts[level])
		if style == "" {
			continue
		}
		font := parseDesignFont(style)
		// A stack may open with a stand-in for a font that the site has not set, such as "_".
		stack := slices.DeleteFunc(cssFamilies(font.family), func(name string) bool { return !designIsWords(name) })
		stack = append(stack, "")
		first := strings.Replace(stack[0], "-apple-system", "system-ui", 1)
		var kept []string
		if len(first) <= maxName && guideFontName().MatchString(first) && !slices.Contains(generic, first) {
			names = appendDistinct(names, first, guideMaxFonts)
		}
		if slices.Contains(names, first) || slices.Contains(generic, first) {
			kept = append(kept, first)
		}
		for _, name := range slices.Backward(stack) {
			if slices.Contains(generic, name) {
				kept = append(kept, name)
				break
			}
		}
		font.family = cmp.Or(strings.Join(slices.Compact(kept), ", "), "sans-serif")
		fonts[level] = font
	}
	return fonts
}

// guideLengths lists the lengths of a group that recur or are tokens, the most used first.
func (d *designTokens) guideLengths(group string) (lengths []string) {
	for _, m := range d.light.ranked(group) {
		if m.Uses > 1 || d.nameOf(inLight, designValue{group, m.Value}) != nil {
			lengths = append(lengths, m.Value)
		}
	}
	return lengths
}

func (d *designTokens) guideRadii() []jsonField {
	radii := d.guideLengths("radius")
	corners := slices.DeleteFunc(slices.Clone(radii), func(css string) bool { return cssNumber(css) >= guidePillRadius })
	scale := guideScale(corners, "sm", "md", "lg", "xl")
	if len(corners) < len(radii) {
		scale = append(scale, jsonField{"full", fmt.Sprint(cssMaxLength, "px")})
	}
	return scale
}

// guideScale names the first of some lengths by size. A scale of one or two starts at "md".
func guideScale(lengths []string, names ...string) (scale []jsonField) {
	lengths = lengths[:min(len(lengths), len(names))]
	slices.SortFunc(lengths, func(a, b string) int { return cmp.Compare(cssNumber(a), cssNumber(b)) })
	if len(lengths) <= 2 {
		names = names[slices.Index(names, "md"):]
	}
	for i, length := range lengths {
		scale = append(scale, jsonField{names[i], length})
	}
	return scale
}

// guideColor spells a colour in sRGB, which is what every reader of the format takes.
func guideColor(css string) string {
	c, _ := parseColor(css)
	return newColor(c.rgb, c.alpha).String()
}

// siteName is the host that was read, which the caller named.
func (g *designGuide) siteName() string {
	address, err := url.Parse(g.pages[0])
	if err != nil || !guideHost().MatchString(address.Hostname()) {
		return "Measured design"
	}
	return address.Hostname()
}

var guideHost = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-z0-9.-]{1,64}$`) })

func (g *designGuide) frontMatter() jsonFields {
	var colors, typography jsonFields
	for _, color := range guideColors {
		if css := g.colors[inLight][color.role]; css != "" {
			colors.set(color.name, guideColor(css))
		}
	}
	if ink := cssColorText(g.button[designTextColor]); ink != "" {
		colors.set("on-primary", guideColor(ink))
	}
	for _, level := range guideTextLevels {
		if font, found := g.fonts[level]; found {
			typography.set(level, guideTypography(font))
		}
	}
	return jsonFields{{"version", "alpha"}, {"name", g.siteName()}, {"description", "A design " + designMark},
		{"colors", colors}, {"typography", typography}, {"rounded", jsonFields(g.rounded)},
		{"spacing", jsonFields(g.spacing)}, {"components", g.components(colors)}}
}

func guideTypography(font designFont) jsonFields {
	fields := jsonFields{{"fontFamily", font.family}, {"fontSize", font.size}, {"fontWeight", cssNumber(font.weight)}}
	if font.lineHeight != "normal" {
		fields.set("lineHeight", cssNumber(font.lineHeight))
	}
	if font.spacing != "" {
		fields.set("letterSpacing", font.spacing)
	}
	return fields
}

// components shows each colour in its place.
func (g *designGuide) components(colors jsonFields) (components jsonFields) {
	// add leaves out a component whose own colour the site lacks, and any other part that it lacks.
	add := func(name, own, background, text string) {
		if colors.index(own) < 0 {
			return
		}
		var fields jsonFields
		if colors.index(background) >= 0 {
			fields.set("backgroundColor", "{colors."+background+"}")
		}
		if colors.index(text) >= 0 {
			fields.set("textColor", "{colors."+text+"}")
		}
		if own == "on-primary" {
			fields = append(fields, g.buttonShape()...)
		}
		components.set(name, fields)
	}
	add("page", "background", "background", "on-surface")
	add("card", "surface", "surface", "on-surface")
	add("caption", "on-surface-variant", "", "on-surface-variant")
	add("divider", "outline", "outline", "")
	add("link", "link", "", "link")
	add("button-primary", "on-primary", "primary", "on-primary")
	return components
}

func (g *designGuide) buttonShape() (fields jsonFields) {
	if _, found := g.fonts["label-md"]; found {
		fields.set("typography", "{typography.label-md}")
	}
	if radius := cssLength(cssSides(g.button["border-radius"])[0]); radius != "" {
		fields.set("rounded", radius)
	}
	sides := cssSides(g.button["padding"])
	padding := slices.Compact([]string{cmp.Or(cssLength(sides[0]), "0px"), cmp.Or(cssLength(sides[1]), "0px")})
	fields.set("padding", strings.Join(padding, " "))
	return fields
}

// writeYAML writes nested fields, and leaves out a group that is empty. A JSON string or number is YAML too.
func writeYAML(r *designReport, fields jsonFields, indent string) {
	for _, field := range fields {
		inner, isGroup := field.value.(jsonFields)
		if !isGroup {
			value, _ := compactJSON(field.value)
			r.line("%s%s: %s", indent, field.key, value)
		} else if len(inner) > 0 {
			r.line("%s%s:", indent, field.key)
			writeYAML(r, inner, indent+"  ")
		}
	}
}

func (g *designGuide) writeProse(r *designReport) {
	r.line("\n# Design\n\n## Overview\n\nThese values were %s from what the site draws, on %s. The tokens above are "+
		"the most used in each role. `tokens.json` and `tokens.css`, beside this file, have them all.",
		designMark, guideCount(len(g.pages), "page"))
	g.writeColors(r)
	if len(g.fonts) > 0 {
		r.line("\n## Typography\n")
	}
	for _, level := range guideTextLevels {
		if font, found := g.fonts[level]; found {
			r.line("- `%s`: %s, weight %s, in `%s`.", level, font.size, font.weight, font.family)
		}
	}
	g.writeLayout(r)
	g.writeShadows(r)
	if g.rounded != nil {
		r.line("\n## Shapes\n\nCorners are rounded by %s.", guideList(g.rounded))
	} else {
		r.line("\n## Shapes\n\nCorners are square.")
	}
	if g.button != nil {
		r.line("\n## Components\n\nThe main action of a view is a `button-primary`. Other buttons are quieter.")
	}
	r.line("\n## Do's and Don'ts\n\n- Do take colours by their role, and sizes from these scales.")
	if failing := g.contrastCounts().Failing; failing > 0 {
		r.line("- Don't copy every pair of text and background: the site has %s with less contrast than WCAG 2 AA asks.",
			guideCount(failing, "pair"))
	}
}

func (g *designGuide) writeColors(r *designReport) {
	columns := "Token|Use|Value"
	hasDark := g.darkDiffers() && !maps.Equal(g.colors[inLight], g.colors[inDark])
	if hasDark {
		columns = "Token|Use|Light|Dark"
	}
	var rows [][]string
	for _, color := range guideColors {
		light := g.colors[inLight][color.role]
		if light == "" {
			continue
		}
		row := []string{reportCode(color.name), color.use, reportCode(guideColor(light))}
		if color.role == roleAction && g.button == nil {
			row[1] = "The accent; the site has no filled button"
		}
		if hasDark {
			row = append(row, reportCode(guideColor(g.darkColor(color.role))))
		}
		rows = append(rows, row)
	}
	r.table("## Colors", columns, rows)
}

// darkColor gives what a role's colour turns into. White may turn into several, of which the role has one.
func (g *designGuide) darkColor(role string) string {
	light, dark := g.colors[inLight][role], g.colors[inDark][role]
	counterparts := g.inDark[designValue{"color", light}]
	if dark != "" && (counterparts[dark] > 0 || role == rolePage || role == roleText) {
		return dark
	}
	return cmp.Or(mostFrequent(counterparts), dark, light)
}

func (g *designGuide) writeLayout(r *designReport) {
	const maxBreakpoints = 6
	var sentences []string
	if g.spacing != nil {
		sentences = append(sentences, "Margins, padding and gaps are mostly "+guideList(g.spacing)+".")
	}
	widths := g.guideLengths("breakpoint")
	widths = widths[:min(len(widths), maxBreakpoints)]
	slices.SortFunc(widths, func(a, b string) int { return cmp.Compare(cssNumber(a), cssNumber(b)) })
	if len(widths) > 0 {
		sentences = append(sentences, "The layout changes at window widths of "+strings.Join(widths, ", ")+".")
	}
	if sentences != nil {
		r.line("\n## Layout\n\n%s", strings.Join(sentences, " "))
	}
}

func (g *designGuide) writeShadows(r *designReport) {
	const maxShadows = 3
	shadows := slices.DeleteFunc(g.light.ranked("shadow"), func(m *designMeasure) bool {
		return m.Properties["box-shadow"] == 0
	})
	if len(shadows) == 0 {
		r.line("\n## Elevation & Depth\n\nThe design is flat: nothing casts a shadow.")
		return
	}
	r.line("\n## Elevation & Depth\n\nThe most used values of `box-shadow`:\n")
	for _, m := range shadows[:min(len(shadows), maxShadows)] {
		r.line("- `%s`", m.Value)
	}
}

func guideList(scale []jsonField) string {
	var parts []string
	for _, step := range scale {
		parts = append(parts, fmt.Sprintf("%s (`%s`)", step.value, step.key))
	}
	return strings.Join(parts, ", ")
}

func guideCount(n int, noun string) string {
	if n == 1 {
		return "one " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// --- audit.md, and what the other Markdown reports share. The audit names the values that are so near that they were
// probably meant as one, those that only one page uses, and declared colours that nothing is drawn through.

const (
	auditColorDistance       = 2.3 // by CIEDE2000: under it, two colours look alike
	auditDeclaredDistance    = 1.0 // two that somebody named must be nearer still: a step in a scale is small
	auditAlphaDistance       = 0.021
	auditShadowAlphaDistance = 0.031
	auditMaxValues           = 2000 // of one group: past that it is a chart, not a design
)

// auditCluster is a value to keep, and those that could give way to it.
type auditCluster struct {
	scheme int
	group  string
	keep   *designMeasure
	others []*designMeasure
}

// auditValue is a measure with its colour worked out once.
type auditValue struct {
	*designMeasure
	lab      colorVector
	alpha    float64
	roles    map[string]int // how much it is drawn in each
	declared []*designToken // that have this value
}

func newAuditValue(measure *designMeasure) auditValue {
	c, _ := parseColor(measure.Value)
	return auditValue{designMeasure: measure, lab: c.lab(), alpha: c.alpha}
}

// auditNear has, for each length or time, the most that two may differ: as an amount, and as a share of the greater.
func auditNear(group string, a, b auditValue) bool {
	x, y := cssNumber(a.Value), cssNumber(b.Value)
	within := func(amount, share float64) bool { return math.Abs(x-y) <= min(amount, share*max(x, y, -x, -y)) }
	switch group {
	case "color":
		mayBeNear := math.Abs(a.lab[0]-b.lab[0]) < 2*auditColorDistance // which spares most pairs the slow formula
		return mayBeNear && math.Abs(a.alpha-b.alpha) < auditAlphaDistance && colorDistance(a.lab, b.lab) < auditColorDistance
	case "fontFamily":
		return strings.EqualFold(cssFamilies(a.Value)[0], cssFamilies(b.Value)[0])
	case "fontSize":
		return within(1, 0.07)
	case "spacing", "borderWidth", "letterSpacing":
		return within(1, 0.15)
	case "radius":
		return within(1, 0.2) || min(x, y) >= 500 // two ways to say "a pill"
	case "lineHeight":
		return within(0.03, 1)
	case "duration":
		return within(30, 0.1)
	case "breakpoint":
		return within(10, 1)
	case "shadow":
		return slices.EqualFunc(cssShadowLayers(a.Value), cssShadowLayers(b.Value), auditNearShadows)
	}
	return false
}

func auditNearShadows(p, q cssShadowLayer) bool {
	apart := 0.0
	for i := range p.lengths {
		apart += math.Abs(p.lengths[i] - q.lengths[i])
	}
	alike := math.Abs(p.color.alpha-q.color.alpha) < auditShadowAlphaDistance &&
		colorDistance(p.color.lab(), q.color.lab()) < auditColorDistance
	return apart <= 1 && p.inset == q.inset && alike
}

// auditMeantApart reports whether two values that are near differ on purpose.
func auditMeantApart(a, b auditValue) bool {
	for _, one := range a.declared {
		if slices.ContainsFunc(b.declared, func(other *designToken) bool { return !auditAreTwins(one, other) }) {
			return true
		}
	}
	// A card is often a shade off the page, and that shade is all that shows it.
	isCardOn := func(card, page auditValue) bool { return card.roles[roleSurface] > 0 && page.roles[rolePage] > 0 }
	shareARole := slices.ContainsFunc(designRoles, func(role string) bool { return a.roles[role] > 0 && b.roles[role] > 0 })
	return isCardOn(a, b) || isCardOn(b, a) || len(a.roles) > 0 && len(b.roles) > 0 && !shareARole
}

// auditAreTwins reports whether two declared tokens have one role, and all but one colour in both schemes.
func auditAreTwins(a, b *designToken) bool {
	for scheme := range a.values {
		p, _ := parseColor(a.values[scheme])
		q, _ := parseColor(b.values[scheme])
		if colorDistance(p.lab(), q.lab()) >= auditDeclaredDistance || math.Abs(p.alpha-q.alpha) >= auditAlphaDistance {
			return false
		}
	}
	return a.role != "" && a.role == b.role
}

// auditValues lists a group's values in the order in which they are kept: the declared first, then the more used.
func (d *designTokens) auditValues(scheme int, group string) []auditValue {
	tokens := map[string][]*designToken{}
	for _, t := range d.groups[group] {
		if t.declared {
			tokens[t.values[scheme]] = append(tokens[t.values[scheme]], t)
		}
	}
	var declared, others []auditValue
	for _, measure := range d.schemes()[scheme].ranked(group) {
		value := newAuditValue(measure)
		value.roles, value.declared = d.judges[scheme].weigh(measure.places), tokens[measure.Value]
		delete(value.roles, "")
		if value.declared != nil {
			declared = append(declared, value)
		} else {
			others = append(others, value)
		}
	}
	values := append(declared, others...)
	return values[:min(len(values), auditMaxValues)]
}

// nearlyEqual finds the values that were probably meant as one.
func (d *designTokens) nearlyEqual() (clusters []*auditCluster) {
	for scheme := range d.schemes() {
		for _, group := range tokenGroups {
			clusters = append(clusters, d.clustersOf(scheme, group.name)...)
		}
	}
	return clusters
}

func (d *designTokens) clustersOf(scheme int, group string) (clusters []*auditCluster) {
	var kept []auditValue
	for _, value := range d.auditValues(scheme, group) {
		at := slices.IndexFunc(kept, func(keep auditValue) bool {
			return auditNear(group, keep, value) && !auditMeantApart(keep, value)
		})
		toldForLight := scheme == inDark && d.light.measures[designValue{group, value.Value}] != nil
		if at < 0 {
			kept = append(kept, value)
			clusters = append(clusters, &auditCluster{scheme: scheme, group: group, keep: value.designMeasure})
		} else if !toldForLight {
			clusters[at].others = append(clusters[at].others, value.designMeasure)
		}
	}
	return slices.DeleteFunc(clusters, func(c *auditCluster) bool { return c.others == nil })
}

// onePage gives a row for each value that just one of several pages uses.
func (d *designTokens) onePage() (rows [][]string) {
	for _, group := range tokenGroups {
		for _, m := range d.light.ranked(group.name) {
			if len(d.pages) > 1 && len(m.Pages) == 1 && group.name != "typography" {
				rows = append(rows, []string{reportCode(m.Pages...), group.name, d.describe(inLight, group.name, m.Value),
					fmt.Sprint(m.Uses), reportCode(m.Samples...)})
			}
		}
	}
	slices.SortStableFunc(rows, func(a, b []string) int { return strings.Compare(a[0], b[0]) })
	return rows
}

// describe gives a value, and its token if it has one, for a report.
func (d *designTokens) describe(scheme int, group, css string) string {
	if t := d.nameOf(scheme, designValue{group, css}); t != nil {
		return reportCode(css) + " (" + reportCode(t.property) + ")"
	}
	return reportCode(css)
}

func (d *designTokens) roleRows() (rows [][]string) {
	for _, role := range designRoles {
		for _, t := range d.groups["color"] {
			if t.role == role {
				rows = append(rows, []string{role, reportCode(t.property), reportCode(slices.Compact([]string{t.values[inLight],
					t.values[inDark]})...), reportCode(t.measure.Samples...)})
			}
		}
	}
	return rows
}

func (d *designTokens) clusterRows(clusters []*auditCluster) (rows [][]string) {
	schemes := d.schemes()
	for _, c := range clusters {
		for _, other := range c.others {
			kind := c.group
			if kind == "color" {
				kind += fmt.Sprintf(", ΔE %.1f", colorDistance(newAuditValue(c.keep).lab, newAuditValue(other).lab))
			}
			rows = append(rows, []string{kind, schemes[c.scheme].title,
				d.describe(c.scheme, c.group, c.keep.Value), fmt.Sprint(c.keep.Uses),
				d.describe(c.scheme, c.group, other.Value), fmt.Sprint(other.Uses), reportCode(other.Samples...)})
		}
	}
	return rows
}

// auditReport is audit.md.
func (d *designTokens) auditReport(clusters []*auditCluster) []byte {
	var counts, unused [][]string
	for _, group := range tokenGroups {
		if values := len(d.light.ranked(group.name)); values > 0 {
			counts = append(counts, []string{group.name, fmt.Sprint(values), fmt.Sprint(len(d.groups[group.name]))})
		}
	}
	for _, name := range d.unused {
		value := cmp.Or(d.light.declared[name].Value, d.dark.declared[name].Value)
		unused = append(unused, []string{reportCode(name), reportCode(value)})
	}
	var r designReport
	r.line("# Design audit\n\nValues %s on %s.", designMark, reportCode(d.pages...))
	r.table("## Values in use", "Group|Values|Tokens", counts)
	r.table("## What the colours are for", "Role|Token|Value|Where", d.roleRows())
	r.table(fmt.Sprintf("## Nearly equal\n\nProbably meant as one. Colours are within %g by CIEDE2000. "+
		"A declared value is kept, or else the more used.", auditColorDistance),
		"Group|Scheme|Keep|Uses|Replace|Uses|Where", d.clusterRows(clusters))
	if clusters == nil {
		r.line("\nNo two values are nearly equal.")
	}
	r.table("## Used on one page only", "Page|Group|Value|Uses|Where", d.onePage())
	r.table("## Declared colours that nothing is drawn through", "Property|Value", unused)
	return r.Bytes()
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
		text = strings.Join(strings.Fields(text), " ")
		if text != "" {
			spans = append(spans, "`"+safe.Replace(shorten(text, 200))+"`")
		}
	}
	return strings.Join(spans, ", ")
}
