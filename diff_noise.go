// Differences between two texts that do not count: learning a page's noise, and masking that and what is ignored.

package main

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"
)

// --- Noise: the words of a page that differ from one load to the next.
//
// learnNoise compares two loads, by lines and then by words. Each difference is widened to the thing that it is part
// of, since only the seconds of a clock differ within seconds, and gets a kind: a time, a duration, a number, a token,
// a part of a link, or text. It is kept as a place in the baseline. Later a line is unchanged if it equals the
// baseline's but for those places, and each holds another thing of its kind. So the same number elsewhere still counts,
// and so does a number that turns into a word. A line that comes or goes is never noise.
//
// An age, such as "3 minutes ago", is known by its wording, and is no change while it grows older.

const (
	noiseTime     = "time"
	noiseDuration = "duration"
	noiseNumber   = "number"
	noiseToken    = "token"
	noiseLink     = "link"
	noiseText     = "text"
	noiseAge      = "age"

	noiseLookAhead = 50 // lines within which a noisy line is looked for, past others that were inserted
	noiseTextSlack = 40 // bytes by which noisy text may outgrow three times its length
)

// noiseSpan is a place in a text's body, in bytes of a line.
type noiseSpan struct {
	Line  int    `json:"line"`
	Start int    `json:"start"`
	Words string `json:"words"`
	Kind  string `json:"kind"`

	otherLine int // where the text that it was learnt from has the same line
}

func (s noiseSpan) end() int { return s.Start + len(s.Words) }

const (
	monthShape = `(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*\.?`
	dateShape  = `(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? )?(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4}|` +
		`\d\d?(?:\.|st|nd|rd|th)? (?:` + monthShape + `(?:,? \d{4})?|\pL+ \d{4})|` + monthShape + ` \d\d?(?:st|nd|rd|th)?(?:,? \d{4})?)`
	clockShape = `\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?:Z|[\s\pZ]?[AaPp]\.?[Mm]\b)?`
	// An amount and a unit between the words for "ago" in some common languages; or one of the ages that have a name.
	ageShape = `(?i:(?:(?:about|over|almost|less than) )?(?:\d+\pZ?(?:(?:year|month|week|day|hour|minute)s?|[ywdh]),? (?:and )?)*` +
		`(?:\b(?:an?|one|a few) |\d+\pZ?)\pL+\.? (?:ago\b|geleden|fa\b|назад|sedan|temu)|` +
		`\b(?:vor|il y a|hace|há) (?:\d+|eine[mr]|une?|una|uma?) \pL+|\d+ ?(?:秒|分钟|分鐘|分|小时|小時|時間|天|日|周|週間|个月|か月|年)前|` +
		`\b(?:(?:just )?now|moments ago|today|yesterday|last (?:week|month|year)|gerade eben|gestern|hier|ayer|ontem)\b|刚刚|昨天|昨日)`
)

// noiseShapes say what may stand in the place of noise of each kind. None has a group that captures.
var noiseShapes = map[string]string{
	noiseTime:     `(?:` + dateShape + `(?:,? at |,? |T))?` + clockShape + `(?:,? ` + dateShape + `|(?: [A-Z]{3,4})? \d{4}\b)?`,
	noiseDuration: `\d[\d.,]*[\s\pZ]?(?:[mµμun]?s|secs?|(?:milli)?seconds?)\b`,
	noiseNumber:   `-?\d+(?:[.,]\d+)*`,
	noiseToken:    `(?:[\pL\pN+/=_-]|\\_)+`,
	noiseLink:     `[^\s&#()/?]+`,
	noiseText:     `.*?`,
	noiseAge:      ageShape + `|(?:on )?` + dateShape,
}

var noiseFinders = sync.OnceValue(func() map[string]*regexp.Regexp {
	finders := map[string]*regexp.Regexp{noiseAge: regexp.MustCompile(ageShape), "address": regexp.MustCompile(`://[^\s)]+`)}
	for _, kind := range []string{noiseTime, noiseDuration, noiseNumber, noiseToken} {
		finders[kind] = regexp.MustCompile(noiseShapes[kind])
	}
	return finders
})

// learnNoise gives the places of kept where another load of the page has other words.
func learnNoise(kept, other string) (spans []noiseSpan) {
	ours, theirs := bodyLines(kept), bodyLines(other)
	for _, e := range diffSequences(ours, theirs) {
		oneForOne := e.oldEnd-e.oldStart == e.newEnd-e.newStart
		next := e.newStart
		for i := e.oldStart; i < e.oldEnd && next < e.newEnd; i++ {
			skipped := 0
			if !oneForOne {
				alike := func(line string) bool { return diffShare(diffWords(ours[i]), diffWords(line)) >= 0.5 }
				skipped = slices.IndexFunc(theirs[next:min(next+noiseLookAhead, e.newEnd)], alike)
			}
			if skipped < 0 {
				continue
			}
			next += skipped
			for _, span := range noiseInLine(ours[i], theirs[next]) {
				span.Line, span.otherLine = i, next
				spans = append(spans, span)
			}
			next++
		}
	}
	return spans
}

// diffShare is how much of the longer of two texts they have in common, by words.
func diffShare(old, new []string) float64 {
	isGap := func(word string) bool { return !strings.ContainsFunc(word, isWordRune) }
	old, new = slices.DeleteFunc(slices.Clone(old), isGap), slices.DeleteFunc(slices.Clone(new), isGap)
	common := len(old)
	for _, e := range diffSequences(old, new) {
		common -= e.oldEnd - e.oldStart
	}
	return float64(common) / float64(max(len(old), len(new), 1))
}

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// noiseInLine gives the places of a line where another has other words, in order and apart.
func noiseInLine(line, other string) (spans []noiseSpan) {
	line, other = strings.TrimSuffix(line, "\n"), strings.TrimSuffix(other, "\n")
	if strings.TrimSpace(line) == "" {
		return nil
	}
	ours, theirs := diffWords(line), diffWords(other)
	offset := func(words []string, i int) int { return len(strings.Join(words[:i], "")) }
	for _, e := range diffSequences(ours, theirs) {
		here := textSpan{offset(ours, e.oldStart), offset(ours, e.oldEnd)}
		there := textSpan{offset(theirs, e.newStart), offset(theirs, e.newEnd)}
		if span := classifyNoise(line, here, other, there); span.Kind != noiseAge {
			spans = append(spans, span)
		}
	}
	// A footer gives several render times, and one of them may well be the same twice.
	if slices.ContainsFunc(spans, func(s noiseSpan) bool { return s.Kind == noiseDuration }) {
		for _, at := range noiseFinders()[noiseDuration].FindAllStringIndex(line, -1) {
			if words := line[at[0]:at[1]]; strings.HasSuffix(words, "ms") {
				spans = append(spans, noiseSpan{Start: at[0], Words: words, Kind: noiseDuration})
			}
		}
	}
	return joinNoise(line, spans)
}

// classifyNoise widens a difference to the first kind of thing that holds it in both lines.
func classifyNoise(line string, here textSpan, other string, there textSpan) noiseSpan {
	around := func(finder, text string, span textSpan) (textSpan, bool) {
		for _, at := range noiseFinders()[finder].FindAllStringIndex(text, -1) {
			if at[0] <= span.Start && span.End <= at[1] {
				return textSpan{at[0], at[1]}, true
			}
		}
		return span, false
	}
	if _, inAddress := around("address", line, here); inAddress {
		const delimiters = " &#()/?"
		start := strings.LastIndexAny(line[:here.Start], delimiters+"=") + 1
		end := here.End + strings.IndexAny(line[here.End:]+" ", delimiters)
		if words := line[start:end]; words != "" && !strings.ContainsAny(words, delimiters) {
			return noiseSpan{Start: start, Words: words, Kind: noiseLink}
		}
	}
	for _, kind := range []string{noiseAge, noiseTime, noiseDuration, noiseNumber, noiseToken} {
		wide, inOurs := around(kind, line, here)
		wideThere, inTheirs := around(kind, other, there)
		words := line[wide.Start:wide.End]
		plainWord := kind == noiseToken && !strings.ContainsAny(words+other[wideThere.Start:wideThere.End], "0123456789")
		if inOurs && inTheirs && !plainWord {
			return noiseSpan{Start: wide.Start, Words: words, Kind: kind}
		}
	}
	return noiseSpan{Start: here.Start, Words: line[here.Start:here.End], Kind: noiseText}
}

// joinNoise sorts a line's spans, and makes one of those that overlap. The spaces and small words that two sentences
// share by chance do not part noisy text.
func joinNoise(line string, spans []noiseSpan) (joined []noiseSpan) {
	const chanceGap = len(" the ")
	slices.SortStableFunc(spans, func(a, b noiseSpan) int { return a.Start - b.Start })
	for _, span := range spans {
		if len(joined) == 0 {
			joined = append(joined, span)
			continue
		}
		last := &joined[len(joined)-1]
		gap := span.Start - last.end()
		switch {
		case span.end() <= last.end():
		case gap < 0, gap <= chanceGap && span.Kind == noiseText && last.Kind == noiseText:
			last.Words, last.Kind = line[last.Start:span.end()], noiseText
		default:
			joined = append(joined, span)
		}
	}
	return joined
}

// findNoisyLine finds the first of some lines that differs from a line only by noise, and where it has each of the spans.
func findNoisyLine(line string, spans []noiseSpan, others []string) (at int, places []textSpan) {
	if spans == nil {
		return 0, nil
	}
	pattern, end := "^", 0
	for _, span := range spans {
		pattern += regexp.QuoteMeta(line[end:span.Start]) + "(" + noiseShapes[span.Kind] + ")"
		end = span.end()
	}
	shape, err := regexp.Compile(pattern + regexp.QuoteMeta(line[end:]) + "$")
	if err != nil { // the line is not UTF-8, or too long for a pattern
		return 0, nil
	}
	for at, other := range others[:min(len(others), noiseLookAhead)] {
		match := shape.FindStringSubmatchIndex(other)
		places = nil
		for i := 0; match != nil && i < len(spans); i++ {
			if place := (textSpan{match[2*i+2], match[2*i+3]}); spans[i].mayBecome(other[place.Start:place.End]) {
				places = append(places, place)
			}
		}
		if len(places) == len(spans) && strings.TrimSpace(other) != "" {
			return at, places
		}
	}
	return 0, nil
}

// noiseToMask gives the spans that a line still has, and its ages.
func (m textMask) noiseToMask(line string, learnt []noiseSpan) (spans []noiseSpan) {
	for _, span := range learnt {
		if span.Start >= 0 && span.end() <= len(line) && line[span.Start:span.end()] == span.Words {
			spans = append(spans, span)
		}
	}
	if m.ages {
		for _, at := range noiseFinders()[noiseAge].FindAllStringIndex(line, -1) {
			spans = append(spans, noiseSpan{Start: at[0], Words: line[at[0]:at[1]], Kind: noiseAge})
		}
	}
	return joinNoise(line, spans)
}

// mayBecome checks what the shape of a span's kind cannot.
func (s noiseSpan) mayBecome(words string) bool {
	switch s.Kind {
	case noiseText:
		return len(words) <= 3*len(s.Words)+noiseTextSlack
	case noiseAge:
		return words == s.Words || grewOlder(s.Words, words)
	}
	return true
}

// grewOlder reports whether time alone can have turned one age into another. An age that went down tells of something
// new, unless it was rounded to a larger unit. Sites give a date in place of a great age, but "Available now" has not
// grown older when it names one.
func grewOlder(was, now string) bool {
	const fresh = time.Minute // a page that is made for each request is some seconds old, in no order
	if !noiseFinders()[noiseAge].MatchString(now) {
		return !strings.EqualFold(was, "now") && !strings.EqualFold(was, "today")
	}
	least, _ := ageOf(was)
	age, unit := ageOf(now)
	return age+unit > least || least < fresh
}

// ageUnits are the beginnings of the words for each unit. The first that fits counts, so "mo" is before "m".
var ageUnits = []struct {
	length     time.Duration
	beginnings string
}{
	{365 * 24 * time.Hour, "year yr jahr an año jaar år rok lat год лет 年"},
	{30 * 24 * time.Hour, "mon mo mes mês maand mån mies мес 个月 か月"},
	{7 * 24 * time.Hour, "w sem sett veck tyd tyg нед 周 週"},
	{24 * time.Hour, "yesterday gestern hier ayer ontem 昨 today d tag jour giorn дн ден 天 日"},
	{time.Hour, "h stund uur or tim godz час 小 時"},
	{time.Minute, "m мин 分"},
	{365 * 24 * time.Hour, "y"},
}

// ageUnitWord finds the unit of an age: the word after its amount, or the age's own name.
var ageUnitWord = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:about |over |almost |less than |vor |il y a |hace |há )?` +
		`(?:(\d+)\pZ?|(?:a few|an?|one|last|eine[mr]|un[ea]?|uma?) )?(\pL+)`)
})

// ageOf reads an age that ageShape has found, by its first unit. One that is not known, as in "now", is a second.
func ageOf(words string) (age, unit time.Duration) {
	match := ageUnitWord().FindStringSubmatch(strings.ToLower(words))
	if match == nil || match[2] == "moments" {
		return 0, time.Second
	}
	amount, err := strconv.Atoi(match[1])
	if err != nil && match[2] != "today" {
		amount = 1
	}
	for _, known := range ageUnits {
		if slices.ContainsFunc(strings.Fields(known.beginnings), func(start string) bool { return strings.HasPrefix(match[2], start) }) {
			return time.Duration(amount) * known.length, known.length
		}
	}
	return 0, time.Second
}

// showsTimeOf reports whether the words of a time are what a clock here, or one on UTC, showed at a moment.
func showsTimeOf(words string, when time.Time) bool {
	clock := regexp.MustCompile(`(\d\d?):(\d\d)`).FindStringSubmatch(words)
	if clock == nil {
		return false
	}
	hour, _ := strconv.Atoi(clock[1])   // digits, by the pattern
	minute, _ := strconv.Atoi(clock[2]) // likewise
	before := when.Add(-time.Minute)    // the page was made a moment before it was captured
	return slices.ContainsFunc([]time.Time{when.Local(), when.UTC(), before.Local(), before.UTC()}, func(t time.Time) bool {
		return t.Hour()%12 == hour%12 && t.Minute() == minute
	})
}

// addNoise gives the spans of both lists, each once and in order.
func addNoise(known, learnt []noiseSpan) []noiseSpan {
	all := slices.Concat(known, learnt)
	slices.SortStableFunc(all, func(a, b noiseSpan) int { return cmp.Or(a.Line-b.Line, a.Start-b.Start) })
	return slices.CompactFunc(all, func(a, b noiseSpan) bool { return a.Line == b.Line && a.Start == b.Start && a.Words == b.Words })
}

// lateNoise gives noise in a baseline that its own two loads did not show, from two loads of a later check. Only what
// nobody watches for is learnt so late: a price that moves twice within seconds is still a change.
func lateNoise(baseline string, baselineAt time.Time, first, second string, secondAt time.Time) (spans []noiseSpan) {
	unsteady, lines := learnNoise(second, first), bodyLines(second)
	for _, span := range learnNoise(baseline, second) {
		differsAgain := slices.ContainsFunc(unsteady, func(s noiseSpan) bool {
			return s.Line == span.otherLine && s.Kind == span.Kind && s.Start <= span.Start+noiseTextSlack && span.Start <= s.Start+noiseTextSlack
		})
		// A clock without seconds is the same in two loads, but it shows the time of each capture.
		isClock := span.Kind == noiseTime && showsTimeOf(span.Words, baselineAt) &&
			slices.ContainsFunc(noiseFinders()[noiseTime].FindAllString(lines[span.otherLine], -1),
				func(words string) bool { return showsTimeOf(words, secondAt) })
		if isClock || differsAgain && slices.Contains([]string{noiseTime, noiseDuration, noiseLink}, span.Kind) {
			spans = append(spans, span)
		}
	}
	return spans
}

// differsIn reports whether two texts differ in something of one of these kinds.
func differsIn(a, b string, kinds ...string) bool {
	return slices.ContainsFunc(learnNoise(a, b), func(s noiseSpan) bool { return slices.Contains(kinds, s.Kind) })
}

// --- Differences between two texts that do not count: ignored words, the spelling of links, and noise.
//
// textMask.settle puts the old line back wherever a new one differs from it only so. What is left for diffText is then
// a patch of real changes, which still applies to the old file.

// textMask says what is no change. The zero value masks nothing.
type textMask struct {
	ignore []textMatcher
	// links give, for the old text and the new, one spelling to all destinations that lead to the same place.
	links [2]func(destination string) string
	noise []noiseSpan // in the old text
	ages  bool        // "3 minutes ago" may grow older
}

func (m textMask) masksNothing() bool {
	return m.ignore == nil && m.links[0] == nil && m.links[1] == nil && m.noise == nil && !m.ages
}

// settledText is a new text less its masked differences.
type settledText struct {
	text   string
	masked int         // how many places that was
	aged   []string    // the old text's ages among them
	noise  []noiseSpan // the mask's noise at its places in the new text, for the lines that did not change
}

func (m textMask) settle(oldText, newText string) (settled settledText) {
	if m.masksNothing() {
		return settledText{text: newText}
	}
	old, new := bodyLines(oldText), bodyLines(newText)
	oldKeys, newKeys := m.keys(old, m.links[0]), m.keys(new, m.links[1])
	noise := map[int][]noiseSpan{}
	for _, span := range m.noise {
		noise[span.Line] = append(noise[span.Line], span)
	}
	lines := make([]string, 0, len(new))
	var oldAt, newAt int
	end := diffEdit{len(old), len(old), len(new), len(new)}
	for _, e := range append(diffSequences(oldKeys, newKeys), end) {
		for ; oldAt < e.oldStart; oldAt, newAt = oldAt+1, newAt+1 {
			lines = append(lines, old[oldAt])
			settled.masked += m.ignoredDifferences(old[oldAt], new[newAt])
			for _, span := range noise[oldAt] {
				settled.note(span, newAt, span.Start, span.Words)
			}
		}
		oldAt, newAt = e.oldEnd, e.newEnd
		removed, added := old[e.oldStart:e.oldEnd], new[e.newStart:e.newEnd]
		ignoredWhole := isBlank(oldKeys[e.oldStart:e.oldEnd]) && isBlank(newKeys[e.newStart:e.newEnd])
		if ignoredWhole && (!isBlank(removed) || !isBlank(added)) {
			lines = append(lines, removed...)
			settled.masked++
			continue
		}
		lines = append(lines, added...)
		next := e.newStart
		for i := e.oldStart; i < e.oldEnd; i++ {
			spans := m.noiseToMask(old[i], noise[i])
			skipped, places := findNoisyLine(old[i], spans, new[next:e.newEnd])
			if places == nil {
				continue
			}
			next += skipped
			for j, place := range places {
				settled.note(spans[j], next, place.Start, new[next][place.Start:place.End])
			}
			lines[len(lines)-(e.newEnd-next)] = old[i]
			next++
		}
	}
	settled.text = newText
	if !slices.Equal(lines, new) {
		all, start, _ := diffLines(newText)
		settled.text = strings.Join(all[:start], "") + strings.Join(lines, "")
	}
	return settled
}

// note takes down where the new text has a span of the old one, and with what words.
func (s *settledText) note(span noiseSpan, line, start int, words string) {
	if words != span.Words {
		s.masked++
	}
	if span.Kind != noiseAge {
		s.noise = append(s.noise, noiseSpan{Line: line, Start: start, Words: words, Kind: span.Kind})
	} else if words != span.Words {
		s.aged = append(s.aged, span.Words)
	}
}

// bodyLines gives the lines under the front matter, each with a line end.
func bodyLines(text string) []string {
	if !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	lines, start, _ := diffLines(text)
	return lines[start:]
}

func isBlank(lines []string) bool {
	return !slices.ContainsFunc(lines, func(line string) bool { return strings.TrimSpace(line) != "" })
}

// keys gives lines in the form in which they are compared.
func (m textMask) keys(lines []string, link func(string) string) []string {
	keys := slices.Clone(lines)
	if link != nil {
		mapLinks(keys, link)
	}
	for i := 0; i < len(keys) && m.ignore != nil; i++ {
		keys[i], _ = m.withoutIgnored(keys[i])
	}
	return keys
}

// withoutIgnored takes the ignored words out of a line, and gives them too. They are looked for as the Markdown has
// them, and then as the page shows them, where "Page: **12ms**" has no stars.
func (m textMask) withoutIgnored(line string) (rest string, ignored []string) {
	remove := func(text string) string {
		spans := findSpans(m.ignore, strings.TrimSuffix(text, "\n"))
		for _, span := range spans {
			ignored = append(ignored, text[span.Start:span.End])
		}
		return replaceSpans(text, spans, "")
	}
	rest = remove(line)
	if words, destinations := plainWords(rest); findSpans(m.ignore, strings.TrimSuffix(words, "\n")) != nil {
		rest = remove(words) + strings.Join(destinations, " ")
	}
	if ignored == nil {
		return line, nil
	}
	// What is left of a line that is all ignored is at most the mark of a heading or a list.
	if strings.Trim(rest, " \n#>-.*") == "" {
		return "\n", ignored
	}
	return strings.Join(strings.Fields(rest), " ") + "\n", ignored
}

// ignoredDifferences counts the places where two lines with the same key differ in ignored words.
func (m textMask) ignoredDifferences(old, new string) (count int) {
	if old == new || m.ignore == nil {
		return 0
	}
	_, oldWords := m.withoutIgnored(old)
	_, newWords := m.withoutIgnored(new)
	for _, e := range diffSequences(oldWords, newWords) {
		count += max(e.oldEnd-e.oldStart, e.newEnd-e.newStart)
	}
	return count
}

// markdownSyntax finds, in a line of ours, an escaped character, a code span, the end of a link with its
// destination, or an address in angle brackets. It takes the first two so that nothing inside them passes for a link.
var markdownSyntax = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("\\\\.|`+[^`]*`+|" + `\]\(((?:\\.|[^\s\\()])+)(?: "(?:\\.|[^"\\])*")?\)|<(https?://[^\s<>]+)>`)
})

// mapLinks changes the destination of each link in lines of Markdown, outside code.
func mapLinks(lines []string, change func(destination string) string) {
	var blocks diffHeadings
	for i, line := range lines {
		blocks.read(strings.TrimLeft(line, "> -0123456789."))
		if blocks.fence == "" && strings.ContainsAny(line, "]<") {
			lines[i] = mapLinksInLine(line, change)
		}
	}
}

func mapLinksInLine(line string, change func(destination string) string) string {
	var out strings.Builder
	end := 0
	for _, match := range markdownSyntax().FindAllStringSubmatchIndex(line, -1) {
		start, stop, isBare := match[2], match[3], match[4] >= 0
		var destination string
		switch {
		case isBare:
			start, stop, destination = match[0], match[1], line[match[4]:match[5]]
		case start >= 0:
			destination = withoutEscapes(line[start:stop])
		default:
			continue
		}
		changed := change(destination)
		if changed == destination {
			continue
		}
		changed = withEscapes(changed, `\()|`)
		if isBare { // only a whole address can stand in angle brackets
			changed = "[" + withEscapes(destination, "\\[]*_`~$|") + "](" + changed + ")"
		}
		out.WriteString(line[end:start] + changed)
		end = stop
	}
	return out.String() + line[end:]
}

func withEscapes(text, special string) string {
	var out strings.Builder
	for _, r := range text {
		if strings.ContainsRune(special, r) {
			out.WriteByte('\\')
		}
		out.WriteRune(r)
	}
	return out.String()
}

func withoutEscapes(text string) string {
	var out strings.Builder
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) {
			i++
		}
		out.WriteByte(text[i])
	}
	return out.String()
}

var inlineMarks = sync.OnceValue(func() *strings.Replacer { return strings.NewReplacer("*", "", "![", "", "[", "", "~~", "") })

// plainWords gives a line of Markdown as the page shows it, and the destinations of its links.
func plainWords(line string) (words string, destinations []string) {
	var out strings.Builder
	end := 0
	for _, match := range markdownSyntax().FindAllStringSubmatchIndex(line, -1) {
		out.WriteString(inlineMarks().Replace(line[end:match[0]]))
		switch found := line[match[0]:match[1]]; found[0] {
		case '\\':
			out.WriteString(found[1:])
		case '`':
			out.WriteString(strings.Trim(found, "`"))
		case '<':
			out.WriteString(strings.Trim(found, "<>"))
		default:
			destinations = append(destinations, line[match[2]:match[3]])
		}
		end = match[1]
	}
	return out.String() + inlineMarks().Replace(line[end:]), destinations
}
