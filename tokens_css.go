// Computed CSS values: taking them apart, and giving each one spelling. A function returns "" for a value that draws
// nothing or that cannot be a token. What it returns is built anew, so it is safe to write into a style sheet.

package main

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
)

// cssSplit splits at a separator that is outside brackets and strings.
func cssSplit(text string, separator byte) (parts []string) {
	depth, start, quoted := 0, 0, false
	for i := 0; i <= len(text); i++ {
		switch {
		case i == len(text) || text[i] == separator && depth == 0 && !quoted:
			if part := strings.TrimSpace(text[start:i]); part != "" {
				parts = append(parts, part)
			}
			start = i + 1
		case text[i] == '\\' && i+1 < len(text):
			i++
		case text[i] == '"':
			quoted = !quoted
		case text[i] == '(' && !quoted:
			depth++
		case text[i] == ')' && !quoted:
			depth--
		}
	}
	return parts
}

// cssSides spreads one to four values over top, right, bottom and left.
func cssSides(text string) (sides [4]string) {
	copy(sides[:], cssSplit(text, ' '))
	sides[1] = cmp.Or(sides[1], sides[0])
	return [4]string{sides[0], sides[1], cmp.Or(sides[2], sides[0]), cmp.Or(sides[3], sides[1])}
}

// cssNumber is the number before a unit, or 0.
func cssNumber(text string) float64 {
	n, err := strconv.ParseFloat(strings.TrimRight(text, "abcdefghijklmnopqrstuvwxyz%"), 64)
	if err != nil || math.IsNaN(n) || math.IsInf(n, 0) {
		return 0
	}
	return n
}

// cssLength takes only pixels: `auto` and percentages are left to layout.
func cssLength(text string) string {
	if n := roundTo(cssNumber(text), 2); n != 0 && strings.HasSuffix(text, "px") {
		return fmt.Sprintf("%gpx", max(-9999, min(n, 9999)))
	}
	return ""
}

func cssColorText(text string) string {
	if c, ok := parseColor(text); ok && c.alpha > 0 {
		return c.String()
	}
	return ""
}

func cssDuration(seconds string) string {
	if ms := math.Round(cssNumber(seconds) * 1000); ms >= 10 && ms < 1e6 {
		return fmt.Sprintf("%gms", ms)
	}
	return ""
}

// cssCurve gives the control points of an easing. Steps and linear() have none.
func cssCurve(easing string) (points []float64) {
	named := map[string]string{"linear": "0, 0, 1, 1", "ease": "0.25, 0.1, 0.25, 1", "ease-in": "0.42, 0, 1, 1",
		"ease-out": "0, 0, 0.58, 1", "ease-in-out": "0.42, 0, 0.58, 1"}[easing]
	if arguments, ok := strings.CutPrefix(easing, "cubic-bezier("); ok {
		named = strings.TrimSuffix(arguments, ")")
	}
	for _, point := range cssSplit(named, ',') {
		points = append(points, cssNumber(point))
	}
	return points
}

func cssEasing(easing string) string {
	if p := cssCurve(easing); len(p) == 4 {
		return fmt.Sprintf("cubic-bezier(%g, %g, %g, %g)", p[0], p[1], p[2], p[3])
	}
	return ""
}

type cssShadowLayer struct {
	color   cssColor
	lengths [4]float64 // x, y, blur, spread
	inset   bool
}

// cssShadowLayers drops the layers that draw nothing, which utility frameworks stack as placeholders.
func cssShadowLayers(text string) (layers []cssShadowLayer) {
	for _, part := range cssSplit(text, ',') {
		var layer cssShadowLayer
		var lengths []float64
		for _, field := range cssSplit(part, ' ') {
			if c, ok := parseColor(field); ok {
				layer.color = c
			} else if field == "inset" {
				layer.inset = true
			} else {
				lengths = append(lengths, roundTo(cssNumber(field), 2))
			}
		}
		if copy(layer.lengths[:], lengths); layer.color.alpha > 0 && layer.lengths != [4]float64{} {
			layers = append(layers, layer)
		}
	}
	return layers
}

func cssShadow(text string) string {
	var parts []string
	for _, layer := range cssShadowLayers(text) {
		part := fmt.Sprintf("%gpx %gpx %gpx", layer.lengths[0], layer.lengths[1], layer.lengths[2])
		if layer.lengths[3] != 0 { // a text shadow takes no spread
			part += fmt.Sprintf(" %gpx", layer.lengths[3])
		}
		if layer.inset {
			part = "inset " + part
		}
		parts = append(parts, part+" "+layer.color.String())
	}
	return strings.Join(parts, ", ")
}

type cssGradientStop struct {
	color    cssColor
	position float64 // 0 to 1
}

// cssGradientStops spreads stops evenly where their position is absent, or is a length.
func cssGradientStops(gradient string) (stops []cssGradientStop) {
	_, arguments, _ := strings.Cut(gradient, "gradient(")
	for _, part := range cssSplit(strings.TrimSuffix(arguments, ")"), ',') {
		fields := cssSplit(part, ' ')
		if c, ok := parseColor(fields[0]); ok {
			stops = append(stops, cssGradientStop{c, -1})
			if len(fields) > 1 && strings.HasSuffix(fields[1], "%") {
				stops[len(stops)-1].position = max(0, min(1, cssNumber(fields[1])/100))
			} else if len(fields) > 1 && strings.HasSuffix(fields[1], "deg") {
				stops[len(stops)-1].position = max(0, min(1, cssNumber(fields[1])/360))
			}
		}
	}
	for i := range stops {
		if i == 0 {
			stops[0].position = max(0, stops[0].position)
			continue
		}
		next := i
		for next < len(stops)-1 && stops[next].position < 0 {
			next++
		}
		from, to := stops[i-1].position, stops[next].position
		if to < 0 {
			to = 1
		}
		stops[i].position = roundTo(from+max(0, to-from)/float64(next-i+1), 4)
	}
	return stops
}

func cssGradient(layer string) string {
	plain := !strings.ContainsFunc(layer, func(r rune) bool {
		return r > '~' || strings.ContainsRune("\"'\\;{}<>*!\n", r)
	})
	if !plain || len(layer) > 4000 || len(cssSplit(layer, ',')) != 1 || len(cssGradientStops(layer)) < 2 {
		return ""
	}
	return layer
}

// cssIsPlainName reports whether a name needs no escape in CSS.
func cssIsPlainName(name string) bool { return name != "" && cssEscape(name) == name && name[0] > '9' }

// cssEscape makes any text fit for a name or a string.
func cssEscape(text string) string {
	var escaped strings.Builder
	for _, r := range text {
		if r == '-' || r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) {
			escaped.WriteRune(r)
		} else {
			fmt.Fprintf(&escaped, `\%06x`, r)
		}
	}
	return escaped.String()
}

// cssFamilies returns the names in a font stack, without quotes and escapes.
func cssFamilies(stack string) (names []string) {
	for _, name := range cssSplit(stack, ',') {
		names = append(names, cssEscapes().ReplaceAllStringFunc(name, func(found string) string {
			if n, err := strconv.ParseUint(strings.TrimSpace(found[1:]), 16, 21); err == nil {
				return string(rune(n))
			}
			return found[1:]
		}))
	}
	return names
}

var cssEscapes = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"|\\([0-9a-fA-F]{1,6} ?|.)`) })

func cssFontStack(stack string) string {
	names := cssFamilies(stack)
	for i, name := range names {
		if !cssIsPlainName(strings.TrimPrefix(name, "-")) ||
			strings.Contains("inherit initial unset revert default", name) {
			words := strings.Split(name, " ")
			for j, word := range words {
				// A space that follows an escape belongs to it.
				if words[j] = cssEscape(word); len(words[j]) >= 7 && words[j][len(words[j])-7] == '\\' {
					words[j] += " "
				}
			}
			names[i] = `"` + strings.Join(words, " ") + `"`
		}
	}
	return strings.Join(names, ", ")
}

// designFont is a text style.
type designFont struct{ weight, size, lineHeight, spacing, family string }

func newDesignFont(style map[string]string) designFont {
	font := designFont{weight: fmt.Sprint(cssNumber(style["font-weight"])), lineHeight: "normal",
		size: cmp.Or(cssLength(style["font-size"]), "1px"), spacing: cssLength(style["letter-spacing"]),
		family: cssFontStack(style["font-family"])}
	if height := cssNumber(style["line-height"]); height > 0 {
		font.lineHeight = fmt.Sprint(roundTo(height/max(1, cssNumber(style["font-size"])), 3))
	}
	return font
}

// shorthand is a value for the `font` property, which has no place for the letter spacing.
func (f designFont) shorthand() string {
	return f.weight + " " + f.size + "/" + f.lineHeight + " " + f.family
}

func (f designFont) String() string {
	if f.spacing == "" {
		return f.shorthand()
	}
	return f.shorthand() + "; letter-spacing: " + f.spacing
}

// parseDesignFont reads what String wrote.
func parseDesignFont(text string) (f designFont) {
	text, f.spacing, _ = strings.Cut(text, "; letter-spacing: ")
	f.weight, text, _ = strings.Cut(text, " ")
	f.size, text, _ = strings.Cut(text, "/")
	f.lineHeight, f.family, _ = strings.Cut(text, " ")
	return f
}

var cssWidthTests = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\([^()]*\bwidth\b[^()]*\)|([\d.]+)(px|r?em)`)
})

// cssBreakpoints gives the widths at which a media query flips. `max-width: 767.98px` flips at 768.
func cssBreakpoints(query string) (widths []string) {
	for _, test := range cssWidthTests().FindAllString(query, -1) {
		if !strings.HasPrefix(test, "(") {
			continue
		}
		for _, length := range cssWidthTests().FindAllStringSubmatch(test[1:], -1) {
			px := cssNumber(length[1])
			if length[2] != "px" {
				px *= 16
			}
			if odd := math.Mod(px+1, 8) == 0 || math.Mod(px+1, 10) == 0; odd && strings.Contains(test, "max-") {
				px++ // 767 and 599 are written to stop short of 768 and 600
			}
			if px = math.Ceil(roundTo(px, 2)); px > 1 && px < 9999 {
				widths = append(widths, fmt.Sprintf("%gpx", px))
			}
		}
	}
	return slices.Compact(widths)
}
