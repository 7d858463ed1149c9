// Turns what a site is drawn in into named tokens: declared custom properties first, then the rest by use.

package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
)

// tokenGroup is a kind of token. Its hints are parts of the names of properties, custom or not, that hold its kind.
type tokenGroup struct{ name, prefix, dtcg, tailwind, hints string }

// tokenGroups are in the order of the files, which is also the order in which hints are tried.
var tokenGroups = []tokenGroup{
	{"color", "color", "color", "colors", ""},
	{"gradient", "gradient", "gradient", "backgroundImage", ""},
	{"fontFamily", "font-family", "fontFamily", "fontFamily", ""},
	{"fontWeight", "font-weight", "fontWeight", "fontWeight", "weight -fw- bold"},
	{"lineHeight", "line-height", "number", "lineHeight", "line-height lineheight leading -lh-"},
	{"letterSpacing", "letter-spacing", "dimension", "letterSpacing", "letter tracking"},
	{"radius", "radius", "dimension", "borderRadius", "radius radii round corner"},
	{"borderWidth", "border-width", "dimension", "borderWidth", "border stroke"},
	{"spacing", "space", "dimension", "spacing", "space spacing gap gutter pad margin"},
	{"fontSize", "font-size", "dimension", "fontSize", "font text -fs-"},
	{"typography", "text-style", "typography", "fontSize", ""},
	{"shadow", "shadow", "shadow", "boxShadow", ""},
	{"duration", "duration", "duration", "transitionDuration", ""},
	{"easing", "easing", "cubicBezier", "transitionTimingFunction", ""},
	{"breakpoint", "breakpoint", "dimension", "screens", "breakpoint screen -bp-"},
}

type designToken struct {
	group    string
	name     string // within its group, safe in every file
	property string // the custom property in tokens.css, before escaping
	declared bool
	values   [2]string       // light and dark, as CSS
	aliases  [2]*designToken // the tokens that these refer to, if they do
	measure  *designMeasure
}

func (t *designToken) themed() bool {
	return t.values[0] != t.values[1] || t.aliases[0] != t.aliases[1]
}

// designTokens is a survey with its tokens named. Every file is written from it.
type designTokens struct {
	*designSurvey
	groups map[string][]*designToken
	unused []string // declared colours that nothing is drawn in
}

func newDesignTokens(survey *designSurvey, minUses int) *designTokens {
	d := &designTokens{designSurvey: survey, groups: map[string][]*designToken{}, unused: []string{}}
	d.addDeclared()
	for _, group := range tokenGroups {
		d.addNumbered(group, minUses)
	}
	return d
}

// ranked lists the measures of a group, the most used first.
func (s designScheme) ranked(group string) (measures []*designMeasure) {
	for value, measure := range s.measures {
		if value.group == group {
			measures = append(measures, measure)
		}
	}
	slices.SortFunc(measures, func(a, b *designMeasure) int {
		return cmp.Or(b.Uses-a.Uses, cmp.Compare(cssNumber(a.Value), cssNumber(b.Value)), cmp.Compare(a.Value, b.Value))
	})
	return measures
}

// valueIn spells a custom property as a value of a group, or gives "" if it cannot be one.
func (p designProperty) valueIn(group string) string {
	switch {
	case group == "color" && p.Kind == "color":
		return cssColorText(p.Computed)
	case group == "gradient" && p.Kind == "background-image":
		return cssGradient(p.Computed)
	case group == "shadow" && p.Kind == "box-shadow":
		return cssShadow(p.Computed)
	case group == "duration" && p.Kind == "transition-duration" && !strings.Contains(p.Computed, ","):
		return cssDuration(p.Computed)
	case group == "easing" && p.Kind == "transition-timing-function":
		return cssEasing(p.Computed)
	case group == "fontFamily" && p.Kind == "font-family":
		return cssFontStack(p.Computed)
	case group == "fontWeight" && p.Value == "bold":
		return "700"
	case (group == "fontWeight" || group == "lineHeight") && p.Kind == "flex-grow":
		return fmt.Sprint(roundTo(cssNumber(p.Computed), 3))
	case group == "letterSpacing" && strings.HasSuffix(p.Value, "em") && !strings.HasSuffix(p.Value, "rem"):
		return fmt.Sprintf("%gem", roundTo(cssNumber(p.Value), 3))
	case p.Kind == "text-indent" && slices.ContainsFunc(tokenGroups, func(g tokenGroup) bool {
		return g.name == group && g.hints != "" && group != "fontWeight"
	}):
		return cssLength(p.Computed)
	}
	return ""
}

// groupsOf lists the groups that a custom property may belong to. A length or a number could be many things, so its
// name decides, and then the properties that refer to it, through other custom properties too.
func (d *designTokens) groupsOf(name string) (groups []string) {
	for _, group := range tokenGroups {
		if group.hints == "" {
			groups = append(groups, group.name)
		}
	}
	names := []string{name}
	for i := 0; i < len(names); i++ {
		for _, user := range d.light.declared[names[i]].UsedIn {
			names = appendDistinct(names, user, 200)
		}
		spelled := strings.ToLower(names[i]) + "-"
		at := slices.IndexFunc(tokenGroups, func(g tokenGroup) bool {
			return slices.ContainsFunc(strings.Fields(g.hints), func(hint string) bool {
				return strings.Contains(spelled, hint)
			})
		})
		if at >= 0 && (i == 0 || !strings.HasPrefix(names[i], "--")) {
			groups = append(groups, tokenGroups[at].name)
		}
	}
	return groups
}

// drawn returns the measure that backs a value, or nil.
func (s designScheme) drawn(value designValue) *designMeasure {
	return cmp.Or(s.measures[value], s.measures[s.spellings[value]])
}

// addDeclared makes a token of each custom property whose value is drawn.
func (d *designTokens) addDeclared() {
	names := slices.Concat(slices.Collect(maps.Keys(d.light.declared)), slices.Collect(maps.Keys(d.dark.declared)))
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	byName, onRoot := map[string]*designToken{}, map[designValue]bool{}
	// A property of one component, or of bare channels, names a value only if no other does.
	for _, fallback := range []bool{false, true} {
		for _, name := range names {
			light, dark := d.light.declared[name], d.dark.declared[name]
			if light.Value == "" {
				light = dark
			}
			whole := strings.NewReplacer("-rgb", "", "-hsl", "", "-channels", "").Replace(name)
			twin := light.Channels && whole != name && d.light.declared[whole].Kind == "color"
			if light.Value == "" || twin || light.Scoped != fallback {
				continue
			}
			t := d.declaredToken(light, dark)
			switch {
			case t == nil && light.valueIn("color") != "" && !light.Scoped:
				d.unused = append(d.unused, name)
			case t != nil && (!fallback || !onRoot[designValue{t.group, t.values[0]}]):
				onRoot[designValue{t.group, t.values[0]}] = !fallback
				byName[name], d.groups[t.group] = t, append(d.groups[t.group], t)
			}
		}
	}
	taken := map[string]bool{}
	for _, name := range names {
		t := byName[name]
		if t == nil {
			continue
		}
		t.name = tokenName(name)
		for n := 2; taken[t.name] || t.name != name[2:] && byName["--"+t.name] != nil; n++ {
			t.name = fmt.Sprintf("%s-%d", tokenName(name), n)
		}
		taken[t.name] = true
		for i, scheme := range []designScheme{d.light, d.dark} {
			property := cmp.Or(scheme.declared[name].Alias, d.light.declared[name].Alias)
			if to := byName[property]; to != nil && to.group == t.group && to.values[i] == t.values[i] &&
				!to.leadsTo(t) {
				t.aliases[i] = to
			}
		}
	}
}

// leadsTo reports whether an alias to t would make a circle through other, in any mix of the two schemes.
func (t *designToken) leadsTo(other *designToken) bool {
	for queue, seen := []*designToken{t}, map[*designToken]bool{nil: true}; len(queue) > 0; queue = queue[1:] {
		if queue[0] == other {
			return true
		} else if !seen[queue[0]] {
			seen[queue[0]], queue = true, append(queue, queue[0].aliases[:]...)
		}
	}
	return false
}

func (d *designTokens) declaredToken(light, dark designProperty) *designToken {
	for _, group := range d.groupsOf(light.Name) {
		value := light.valueIn(group)
		values := [2]string{value, cmp.Or(dark.valueIn(group), value)}
		measure := cmp.Or(d.light.drawn(designValue{group, values[0]}), d.dark.drawn(designValue{group, values[1]}))
		if light.Channels {
			measure = cmp.Or(measure, d.light.drawn(designValue{"channels", values[0]}), d.dark.drawn(designValue{"channels", values[1]}))
		}
		if value != "" && measure != nil {
			return &designToken{group: group, property: light.Name, declared: true, values: values, measure: measure}
		}
	}
	return nil
}

// tokenName makes a custom property's name fit for DTCG, for JavaScript and for a class name.
func tokenName(property string) string {
	name := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' {
			return r
		}
		return '-'
	}, property)
	if name = strings.Trim(firstRunes(name, 120), "-_"); name == "" || name == "constructor" || name == "prototype" {
		return name + "token"
	}
	return name
}

// addNumbered makes tokens of the values that are used enough and have no name.
func (d *designTokens) addNumbered(group tokenGroup, minUses int) {
	named, namedDark, taken := map[*designMeasure]bool{}, map[*designMeasure]bool{}, map[string]bool{}
	number := 0
	note := func(t *designToken) {
		named[d.light.drawn(designValue{t.group, t.values[0]})], taken[t.name] = true, true
		namedDark[d.dark.drawn(designValue{t.group, t.values[1]})] = true
	}
	add := func(light, dark string, measure *designMeasure) {
		t := &designToken{group: group.name, values: [2]string{light, dark}, measure: measure}
		for t.name == "" || taken[t.name] || d.light.declared[t.property].Name+d.dark.declared[t.property].Name != "" {
			number++
			t.name = fmt.Sprintf("%s-%d", group.prefix, number)
			t.property = "--" + t.name
		}
		d.groups[group.name] = append(d.groups[group.name], t)
		note(t)
	}
	for _, t := range d.groups[group.name] {
		note(t)
	}
	inLight := map[string]map[string]int{}
	for _, measure := range d.light.ranked(group.name) {
		counterparts := d.inDark[designValue{group.name, measure.Value}]
		for dark, count := range counterparts {
			if inLight[dark] == nil {
				inLight[dark] = map[string]int{}
			}
			inLight[dark][measure.Value] = count
		}
		if measure.Uses >= minUses && !named[measure] {
			add(measure.Value, cmp.Or(mostFrequent(counterparts), measure.Value), measure)
		}
	}
	// One light value may become several dark ones: white text stays white where a white card goes dark.
	for _, measure := range d.dark.ranked(group.name) {
		light := cmp.Or(mostFrequent(inLight[measure.Value]), measure.Value)
		if measure.Uses >= minUses && !namedDark[measure] {
			add(light, measure.Value, measure)
		}
	}
}

func mostFrequent(counts map[string]int) (best string) {
	for value, count := range counts {
		if count > counts[best] || count == counts[best] && value < best {
			best = value
		}
	}
	return best
}

// all lists the tokens in the order of the files.
func (d *designTokens) all() (tokens []*designToken) {
	for _, group := range tokenGroups {
		tokens = append(tokens, d.groups[group.name]...)
	}
	return tokens
}

// nameOf returns the token that best names a drawn value, or nil.
func (d *designTokens) nameOf(value designValue) *designToken {
	var best *designToken
	for _, t := range d.groups[value.group] {
		if t.values[0] == value.css && (best == nil || t.declared && len(t.name) < len(best.name)) {
			best = t
		}
	}
	return best
}

func (d *designTokens) darkDiffers() bool {
	samePairs := maps.EqualFunc(d.light.contrast, d.dark.contrast, func(_, _ *contrastPair) bool { return true })
	return slices.ContainsFunc(d.all(), (*designToken).themed) || len(d.dark.contrast) > 0 && !samePairs
}

type titledScheme struct {
	designScheme
	title string
}

// schemes lists the schemes that a report shows: two only if they differ.
func (d *designTokens) schemes() []titledScheme {
	if d.darkDiffers() {
		return []titledScheme{{d.light, "Light"}, {d.dark, "Dark"}}
	} else if len(d.dark.measures)+len(d.dark.contrast) == 0 {
		return []titledScheme{{d.light, "As it stands"}}
	}
	return []titledScheme{{d.light, "Light and dark"}}
}
