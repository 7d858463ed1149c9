// Paragraphs: writing one as Markdown, and how inline content flows into them.

package main

import (
	"cmp"
	"image"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// --- One paragraph of Markdown from its pieces: escaping, code spans, links, formulas, and emphasis that parses as meant.

// mdPiece is a part of a paragraph.
type mdPiece struct {
	kind mdPieceKind
	text string
	mark *mdMark // of an opening or a closing
}

type mdPieceKind int

const (
	mdText    mdPieceKind = iota // from the page: to be escaped
	mdCode                       // from the page: to be a code span
	mdSyntax                     // ours: written as it is
	mdPicture                    // the same, and no part of the plain text
	mdOpen
	mdClose
)

const mdHardBreak = "  \n"

// mdMark is emphasis or a link around some pieces.
type mdMark struct {
	delimiter string // "*", "**", "~~", or "" for a link
	tag       string
	href      string
	title     string
	attempt   int
}

// How a mark is written. Each is tried in turn until the mark parses.
const (
	mdWithStars = iota
	mdWithUnderscores
	mdInsidePunctuation // a**"b"**c does not parse; a"**b**"c does
	mdNotAtAll
)

func (m *mdMark) spelling() string {
	if m.attempt == mdWithUnderscores {
		return strings.ReplaceAll(m.delimiter, "*", "_")
	}
	return m.delimiter
}

func (p mdPiece) isDelimiter() bool { return p.mark != nil && p.mark.delimiter != "" }

// mdMostRounds is how often the marks of a paragraph are spelled anew before all its emphasis is given up.
const mdMostRounds = 12

// mdParagraph writes pieces as Markdown.
func mdParagraph(pieces []mdPiece) string {
	for round := 0; ; round++ {
		settled := mdSettle(pieces)
		failed := mdMisparsed(settled)
		if len(failed) == 0 {
			return mdWritePieces(settled)
		}
		for mark := range failed {
			mark.attempt++
		}
		for _, piece := range pieces {
			if round > mdMostRounds && piece.isDelimiter() {
				piece.mark.attempt = mdNotAtAll
			}
		}
	}
}

// mdSettle applies each mark's attempt, and joins neighbours of one kind.
func mdSettle(pieces []mdPiece) []mdPiece {
	moved := make([]mdPiece, 0, len(pieces))
	isEdge := func(r rune) bool { return mdIsPunctuation(r) || r == ' ' }
	for i := 0; i < len(pieces); i++ {
		piece, last := pieces[i], len(moved)-1
		switch {
		case !piece.isDelimiter() || piece.mark.attempt < mdInsidePunctuation:
			moved = append(moved, piece)
		case piece.mark.attempt >= mdNotAtAll:
		case piece.kind == mdOpen && pieces[i+1].kind == mdText && strings.TrimLeftFunc(pieces[i+1].text, isEdge) != "":
			i++
			inner := strings.TrimLeftFunc(pieces[i].text, isEdge)
			moved = append(moved, mdPiece{text: strings.TrimSuffix(pieces[i].text, inner)}, piece, mdPiece{text: inner})
		case piece.kind == mdClose && moved[last].kind == mdText && strings.TrimRightFunc(moved[last].text, isEdge) != "":
			inner := strings.TrimRightFunc(moved[last].text, isEdge)
			moved = append(moved, piece, mdPiece{text: moved[last].text[len(inner):]})
			moved[last].text = inner
		default:
			moved = append(moved, piece)
		}
	}
	return mdJoinPieces(moved)
}

func mdJoinPieces(pieces []mdPiece) []mdPiece {
	pieces = slices.DeleteFunc(pieces, func(p mdPiece) bool { return p.mark == nil && p.text == "" })
	joined := pieces[:0]
	for i := 0; i < len(pieces); {
		piece, end := pieces[i], i+1
		for piece.kind <= mdCode && end < len(pieces) && pieces[end].kind == piece.kind {
			end++
		}
		if end > i+1 {
			piece.text = mdPlainText(pieces[i:end])
		}
		joined, i = append(joined, piece), end
	}
	return joined
}

// mdPlainText returns pieces as text with no marks.
func mdPlainText(pieces []mdPiece) string {
	var text strings.Builder
	for _, piece := range pieces {
		if piece.kind != mdPicture {
			text.WriteString(piece.text)
		}
	}
	return text.String()
}

func mdIsPunctuation(r rune) bool { return unicode.IsPunct(r) || unicode.IsSymbol(r) }

// mdEdge returns the first or last character that a piece is written with, or one of the same class.
func mdEdge(pieces []mdPiece, i int, first bool) rune {
	if i < 0 || i >= len(pieces) {
		return ' '
	}
	switch piece := pieces[i]; {
	case piece.isDelimiter():
		return rune(piece.mark.spelling()[0])
	case piece.kind == mdOpen:
		return '['
	case piece.kind == mdClose || piece.kind == mdCode:
		return '`'
	}
	r, _ := utf8.DecodeLastRuneInString(pieces[i].text)
	if first {
		r, _ = utf8.DecodeRuneInString(pieces[i].text)
	}
	return r
}

// mdRun is a run of equal delimiter characters, as CommonMark sees it.
type mdRun struct {
	char              byte
	length, unused    int
	canOpen, canClose bool
}

// mdRunAt returns the run that starts with piece i, and the index after it.
func mdRunAt(pieces []mdPiece, i int) (*mdRun, int) {
	run, end := &mdRun{char: pieces[i].mark.spelling()[0]}, i
	for ; end < len(pieces) && pieces[end].isDelimiter() && pieces[end].mark.spelling()[0] == run.char; end++ {
		run.length += len(pieces[end].mark.delimiter)
	}
	before, after := mdEdge(pieces, i-1, false), mdEdge(pieces, end, true)
	flanks := func(inner, outer rune) bool {
		return !unicode.IsSpace(inner) && (!mdIsPunctuation(inner) || unicode.IsSpace(outer) || mdIsPunctuation(outer))
	}
	left, right := flanks(after, before), flanks(before, after)
	run.unused, run.canOpen, run.canClose = run.length, left, right
	if run.char == '_' {
		run.canOpen, run.canClose = left && (!right || mdIsPunctuation(before)), right && (!left || mdIsPunctuation(after))
	}
	return run, end
}

// closes applies CommonMark's rule of three, which holds for stars and underscores.
func (closer *mdRun) closes(opener *mdRun) bool {
	if !closer.canClose || closer.char != opener.char {
		return false
	}
	ambiguous := closer.char != '~' && (closer.canOpen || opener.canClose)
	return !ambiguous || (opener.length+closer.length)%3 != 0 || opener.length%3 == 0
}

// mdMisparsed returns the marks that CommonMark's algorithm for emphasis would not pair as they are paired here.
func mdMisparsed(pieces []mdPiece) map[*mdMark]bool {
	failed := map[*mdMark]bool{}
	var open mdOpenRuns
	for i := 0; i < len(pieces); {
		if !pieces[i].isDelimiter() {
			switch pieces[i].kind {
			case mdOpen:
				open = append(open, nil)
			case mdClose:
				open = open[:len(open)-1]
			}
			i++
			continue
		}
		run, end := mdRunAt(pieces, i)
		var blamed *mdMark // Respelling the first that fails may mend the rest of its run.
		for _, piece := range pieces[i:end] {
			if !open.pair(piece, run) {
				blamed = cmp.Or(blamed, piece.mark)
			}
		}
		if blamed != nil {
			failed[blamed] = true
		}
		i = end
	}
	return failed
}

// mdOpenRuns is the stack of delimiters that wait to be closed. A link, which emphasis does not cross, is nil.
type mdOpenRuns []*mdRun

// pair opens or closes one delimiter of a run, and reports whether a parser would do the same.
func (open *mdOpenRuns) pair(piece mdPiece, run *mdRun) bool {
	stack, width := *open, len(piece.mark.delimiter)
	parses := run.char != '~' || run.length == 2
	if piece.kind == mdClose {
		opener := stack[len(stack)-1]
		parses = parses && run.closes(opener) && min(2, opener.unused, run.unused) == width
		opener.unused -= width
		run.unused -= width
		*open = stack[:len(stack)-1]
		return parses
	}
	for i := len(stack) - 1; i >= 0 && stack[i] != nil; i-- {
		parses = parses && (stack[i] == run || !run.closes(stack[i]))
	}
	*open = append(stack, run)
	return parses && run.canOpen
}

func mdWritePieces(pieces []mdPiece) string {
	var out strings.Builder
	escaper := mdEscaper{out: &out}
	for _, piece := range pieces {
		escaper.tildes += strings.Count(piece.text, "~")
		if piece.isDelimiter() && piece.mark.delimiter == "~~" {
			escaper.tildes += 2
		}
	}
	for i := 0; i < len(pieces); i++ {
		switch piece := pieces[i]; {
		case piece.kind == mdText:
			next := mdEdge(pieces, i+1, true)
			escaper.write(piece.text, i == 0 || pieces[i-1].text == mdHardBreak, next)
		case piece.kind == mdCode:
			out.WriteString(mdCodeSpan(piece.text))
		case piece.kind == mdSyntax || piece.kind == mdPicture:
			out.WriteString(piece.text)
		case piece.isDelimiter():
			out.WriteString(piece.mark.spelling())
		case piece.kind == mdClose:
			out.WriteString("](" + mdDestination(piece.mark) + ")")
			escaper.inLink = false
		case pieces[i+2].mark == piece.mark && pieces[i+1].kind == mdText && mdIsAutolink(pieces[i+1].text, piece.mark):
			out.WriteString("<" + pieces[i+1].text + ">")
			i += 2
		default:
			out.WriteByte('[')
			escaper.inLink = true
		}
	}
	return out.String()
}

func mdIsAutolink(text string, link *mdMark) bool {
	return text == link.href && link.title == "" && strings.HasPrefix(text, "http") && !strings.ContainsAny(text, ` <>\&|`)
}

func mdCodeSpan(code string) string {
	fence := strings.Repeat("`", mdLongestRun(code, '`')+1)
	first, last := code[0], code[len(code)-1]
	losesSpaces := first == ' ' && last == ' ' && !mdBlank(code) // A parser strips one from each end.
	if first == '`' || last == '`' || losesSpaces {
		code = " " + code + " "
	}
	return fence + code + fence
}

func mdLongestRun(text string, char byte) (longest int) {
	run := 0
	for i := range len(text) {
		run++
		if text[i] != char {
			run = 0
		}
		longest = max(longest, run)
	}
	return longest
}

// mdDestination writes what stands between a link's parentheses.
func mdDestination(link *mdMark) string {
	var out strings.Builder
	escape := func(text, special string) {
		for i, r := range text {
			if strings.ContainsRune(special, r) || r == '&' && mdIsEntity(text[i:]) {
				out.WriteByte('\\')
			}
			out.WriteRune(r)
		}
	}
	address := link.href
	if strings.ContainsAny(address, " <>`\n\r\t") {
		address = strings.NewReplacer(" ", "%20", "<", "%3C", ">", "%3E", "`", "%60", "\n", "", "\r", "", "\t", "").Replace(address)
	}
	escape(address, `\()`)
	if link.title != "" {
		out.WriteString(` "`)
		escape(link.title, "\\\"`")
		out.WriteByte('"')
	}
	return out.String()
}

// mdIsEntity reports whether text starts with something like &amp; or &#35;.
func mdIsEntity(text string) bool {
	name, _, ended := strings.Cut(text[1:min(len(text), 34)], ";")
	name = strings.TrimPrefix(name, "#")
	return ended && name != "" && !strings.ContainsFunc(name, func(r rune) bool { return !mdIsWordRune(r) })
}

// mdEscaper writes text so that it stays text, with no more backslashes than that takes. Brackets can stay because
// the document defines no link labels.
type mdEscaper struct {
	out     *strings.Builder
	inLink  bool
	tildes  int
	dollars bool
}

func (e *mdEscaper) write(text string, startsLine bool, next rune) {
	marker := -1
	if startsLine {
		marker = mdBlockMarker(text)
	}
	var before rune // zero at the start, where syntax may come before
	for i, r := range text {
		escape := i == marker
		if r < utf8.RuneSelf && strings.IndexByte("\\`*_[]<&~!$(:", byte(r)) >= 0 {
			after, size := utf8.DecodeRuneInString(text[i+1:])
			if size == 0 {
				after = next
			}
			escape = escape || e.isSyntax(r, before, after) || r == '&' && mdIsEntity(text[i:])
		}
		if r == '~' && i == len(text)-1 && next == '~' {
			e.out.WriteString("&#126;") // Some parsers count an escaped tilde into the ~~ after it.
			break
		}
		if escape {
			e.out.WriteByte('\\')
		}
		e.out.WriteRune(r)
		before = r
	}
}

// isSyntax reports whether a character could be read as syntax between these two.
func (e *mdEscaper) isSyntax(r, before, after rune) bool {
	alone := before == ' ' && after == ' '
	switch r {
	case '\\':
		return after < utf8.RuneSelf && !mdIsWordRune(after)
	case '`':
		return true
	case '*':
		return !alone
	case '_':
		return !alone && (!mdIsWordRune(before) || !mdIsWordRune(after))
	case '~':
		return !alone && e.tildes > 1
	case '[':
		return e.inLink || after == '^'
	case ']':
		return e.inLink || after == '('
	case '<':
		return after != ' '
	case '!':
		return after == '['
	case '(', ':':
		return before == 0 && strings.HasSuffix(e.out.String(), "]") // after a footnote's mark
	case '$':
		closes := e.dollars && before != ' ' && !mdIsWordRune(after)
		e.dollars = true
		return closes
	}
	return false
}

// mdBlockMarker returns the index of the character that would make a line start a block, or -1.
func mdBlockMarker(line string) int {
	word, _, _ := strings.Cut(line, " ")
	digits := len(word) - len(strings.TrimLeft(word, "0123456789"))
	switch {
	case word == "":
		return -1
	case digits > 0 && digits == len(word)-1 && (word[digits] == '.' || word[digits] == ')'):
		return digits
	case word == "+", word == "-", line[0] == '>', line[0] == '|', strings.Trim(word, "#") == "",
		strings.Trim(line, "-=:| ") == "", strings.HasPrefix(line, "~~~"), strings.HasPrefix(line, "$$"):
		return 0
	case line[0] == '[':
		label, rest, closed := strings.Cut(line[1:], "]")
		isTask := len(label) == 1 && strings.Contains(" xX", label)
		isAlert := strings.HasPrefix(label, "!")
		mayDefineLabel := !closed || strings.HasPrefix(rest, ":") || strings.HasSuffix(label, `\`)
		if isTask || isAlert || mayDefineLabel || strings.HasPrefix(rest, "(") {
			return 0
		}
	}
	return -1
}

// mdIsFormula reports whether an element holds one formula, in however many forms.
func mdIsFormula(n *renderedNode) bool {
	class := n.Attrs["class"]
	switch n.Tag {
	case "math", "mjx-container":
		return true
	case "img":
		return n.hasClass("math", "latex", "formulaInl", "formulaDsp") || n.Parent != nil && n.Parent.hasClass("math")
	}
	return strings.Contains(class, "katex") && n.hasClass("katex") || strings.Contains(class, "mwe-math-element") ||
		strings.Contains(class, "MathJax") && mdScriptAfter(n) != nil
}

// mdScriptAfter returns the script in which MathJax 2 keeps the source of what n shows.
func mdScriptAfter(n *renderedNode) *renderedNode {
	for range 2 {
		n = n.nextElement()
		if n == nil || n.Tag == "script" {
			return n
		}
	}
	return nil
}

// mdCopyFormula appends the formula that n shows to parent.
func mdCopyFormula(n, parent *renderedNode) {
	tex, display := mdFormulaSource(n), mdIsDisplayFormula(n)
	if strings.Contains(n.Attrs["class"], "MathJax") && n.Tag != "mjx-container" {
		script := mdScriptAfter(n)
		if script == nil || n.nextElement() != script {
			return // a preview, with the formula next
		}
		display = strings.Contains(script.Attrs["type"], "display")
		if !strings.Contains(script.Attrs["type"], "mml") || n.find(tagIs("math")) == nil {
			tex = script.rawText()
		}
	}
	if n.find((*renderedNode).redacted) != nil {
		mdAdd(parent, "", "[redacted]", n)
		return
	}
	formula := mdAdd(parent, mdFormulaTag, tex, n)
	formula.Lines = []image.Rectangle{n.Box}
	if display {
		formula.Style = map[string]string{"display": "block"}
	}
}

// mdIsDisplayFormula reports whether a formula stands on a line of its own.
func mdIsDisplayFormula(n *renderedNode) bool {
	says := func(n *renderedNode) bool {
		return n != nil && (n.Attrs["display"] == "block" || n.Attrs["display"] == "true")
	}
	if says(n) || says(n.find(tagIs("math"))) || n.hasClass("formulaDsp") {
		return true
	}
	if n.hasClass("katex") {
		return n.Parent != nil && n.Parent.hasClass("katex-display")
	}
	return !n.isInline() && n.Tag != "img" && n.Tag != "mjx-container"
}

// mdFormulaSource returns the TeX that the page keeps with a formula, or else TeX made from its MathML.
func mdFormulaSource(n *renderedNode) string {
	if n.Tag == "img" {
		return strings.Trim(n.Attrs["alt"], "$")
	}
	isSource := func(n *renderedNode) bool {
		return n.Tag == "annotation" && strings.Contains(strings.ToLower(n.Attrs["encoding"]), "tex")
	}
	if source := n.find(isSource); source != nil {
		return source.rawText()
	}
	if noted := n.find(func(n *renderedNode) bool { return n.has("data-latex") || n.has("alttext") }); noted != nil {
		return cmp.Or(noted.Attrs["data-latex"], noted.Attrs["alttext"])
	}
	return mdTeX(cmp.Or(n.find(tagIs("math")), n))
}

// formula adds TeX between dollar signs. Spaces, which TeX ignores, keep it from being read as HTML or a link.
func (f *mdFlow) formula(n *renderedNode) {
	var lines []string
	for line := range strings.Lines(n.Text) {
		if i := strings.IndexByte(line, '%'); i == 0 || i > 0 && line[i-1] != '\\' {
			line = line[:i] // a comment
		}
		lines = append(lines, line)
	}
	tex, _, _ := mdCollapse(strings.Join(lines, " "), false)
	if tex == "" {
		return
	}
	tex = strings.NewReplacer(`\$`, `\$`, "$", `\$`, "](", "] (", "[^", "[ ^", "`", "‘").Replace(tex)
	if _, after, _ := strings.Cut(tex, "<"); strings.ContainsAny(after, ">=:@!?") {
		tex = strings.NewReplacer("< ", "< ", "<", "< ").Replace(tex)
	}
	if strings.HasSuffix(tex, `\`) || strings.HasSuffix(tex, " ") {
		tex += " {}"
	}
	if n.isInline() || f.inCell || f.inHeading {
		f.add(mdSyntax, "$"+tex+"$", n)
	} else {
		f.addBlock(mdBlock{text: "$$" + tex + "$$"})
	}
}

// mdTeX writes MathML as TeX. Of other drawings of a formula it gives the characters.
func mdTeX(n *renderedNode) string {
	if n.Tag == "" {
		return strings.NewReplacer("{", `\{`, "}", `\}`, "%", `\%`, "#", `\#`, "&", `\&`, "_", `\_`, `\`, `\backslash `, "−", "-").
			Replace(strings.TrimSpace(n.Text))
	}
	if code, err := strconv.ParseUint(cmp.Or(n.Attrs["data-c"], strings.TrimPrefix(n.Attrs["class"], "mjx-c")), 16, 21); err == nil {
		return string(rune(code)) // how MathJax names a glyph
	}
	var parts []string
	for _, child := range n.Children {
		if child.isElement() && child.Style["display"] != "none" || child.Tag == "" && !mdBlank(child.Text) {
			parts = append(parts, mdTeX(child))
		}
	}
	return mdJoinTeX(n, parts)
}

// mdJoinTeX writes an element of MathML, given the TeX of its children.
func mdJoinTeX(n *renderedNode, children []string) string {
	all := strings.Join(children, "")
	parts := append(slices.Clip(children), "", "", "") // in case some are missing
	group := func(tex string) string {
		if len([]rune(tex)) == 1 {
			return tex
		}
		return "{" + tex + "}"
	}
	switch n.Tag {
	case "annotation", "annotation-xml", "mphantom":
		return ""
	case "mtext":
		return `\text{` + n.rawText() + `}`
	case "mi":
		if len(all) > 1 && !strings.ContainsFunc(all, func(r rune) bool { return r < 'A' || r > 'z' }) {
			return `\operatorname{` + all + `}`
		}
	case "mfrac":
		return `\frac{` + parts[0] + `}{` + parts[1] + `}`
	case "msqrt":
		return `\sqrt{` + all + `}`
	case "mroot":
		return `\sqrt[` + parts[1] + `]{` + parts[0] + `}`
	case "msup":
		return parts[0] + "^" + group(parts[1])
	case "msub", "munder":
		return parts[0] + "_" + group(parts[1])
	case "msubsup", "munderover":
		return parts[0] + "_" + group(parts[1]) + "^" + group(parts[2])
	case "mover":
		return `\overset{` + parts[1] + `}{` + parts[0] + `}`
	case "mtable":
		return `\begin{matrix}` + strings.Join(children, ` \\ `) + `\end{matrix}`
	case "mtr", "mlabeledtr":
		return strings.Join(children, " & ")
	}
	return all
}

// --- How inline content flows into paragraphs: white space, the gaps that CSS makes, raised and lowered text,
// emphasis, links and pictures.

// mdBreak is what stands between the text so far and the next. The strongest one wins.
type mdBreak int

const (
	mdNoBreak  mdBreak = iota
	mdBoxEdge          // of an inline box: a space, unless the two sides touch
	mdSpace            // white space
	mdBoxBreak         // of a plain block: a new paragraph, unless the two sides share one line
	mdLine             // <br>
)

// mdFlow gathers the blocks of one container: the page, an item, a quote or a cell.
type mdFlow struct {
	*mdWriter
	blocks []mdBlock
	list   *mdList  // that an item here belongs to
	head   []string // the last table, if it was only a header: its body may be the next table

	pieces    []mdPiece // of the paragraph in hand
	marks     []*mdMark // that apply here, outermost first
	opened    []*mdMark // those of them that the paragraph has opened, each its own copy
	pending   mdBreak
	spaced    bool // white space is among what is pending
	inCode    bool
	inBox     int             // the depth of inline boxes
	last      *renderedNode   // the text before
	firstRow  image.Rectangle // of the paragraph
	base      image.Rectangle // the last line of text that is neither raised nor lowered
	inScript  bool
	scriptEnd mdScriptEnd
}

// endParagraph turns the pieces in hand into a block.
func (f *mdFlow) endParagraph() {
	for _, mark := range f.marks[:len(f.opened)] {
		mark.href = "" // A link around several blocks is written once.
	}
	for len(f.opened) > 0 {
		f.closeMark()
	}
	if len(f.pieces) > 0 {
		f.blocks = append(f.blocks, mdBlock{kind: mdParagraphBlock, text: mdParagraph(f.pieces), plain: mdPlainText(f.pieces)})
	}
	f.pieces, f.pending, f.last = f.pieces[:0], mdNoBreak, nil
	f.base, f.scriptEnd = image.Rectangle{}, mdScriptEnd{}
}

func (f *mdFlow) closeMark() {
	mark := f.opened[len(f.opened)-1]
	f.opened = f.opened[:len(f.opened)-1]
	if mark != nil {
		f.pieces = append(f.pieces, mdPiece{kind: mdClose, mark: mark})
	}
}

// marked runs write under a mark. Emphasis nests within its like only where the page stresses it twice over.
func (f *mdFlow) marked(mark mdMark, write func()) {
	const deepest = 6
	repeats := func(outer *mdMark) bool {
		if mark.delimiter == "" {
			return outer.href != "" // Links do not nest.
		}
		stressedTwice := outer.tag == mark.tag && (mark.tag == "em" || mark.tag == "strong")
		return outer.delimiter == mark.delimiter && !stressedTwice
	}
	emphasisInCode := f.inCode && mark.delimiter != ""
	if emphasisInCode || len(f.marks) > deepest || slices.ContainsFunc(f.marks, repeats) {
		write()
		return
	}
	f.marks = append(f.marks, &mark)
	write()
	f.marks = f.marks[:len(f.marks)-1]
	if len(f.opened) > len(f.marks) {
		f.closeMark()
	}
}

// openMarks opens the marks that apply. One that has just closed carries on instead.
func (f *mdFlow) openMarks() {
	for _, mark := range f.marks[len(f.opened):] {
		last := len(f.pieces) - 1
		switch {
		case mark.delimiter == "" && mark.href == "":
			f.opened = append(f.opened, nil)
		case last >= 0 && f.pieces[last].kind == mdClose && *f.pieces[last].mark == *mark:
			f.opened, f.pieces = append(f.opened, f.pieces[last].mark), f.pieces[:last]
		default:
			own := new(*mark)
			f.opened, f.pieces = append(f.opened, own), append(f.pieces, mdPiece{kind: mdOpen, mark: own})
		}
	}
}

func (f *mdFlow) breakAtLeast(b mdBreak) {
	f.pending, f.spaced = max(f.pending, b), f.spaced || b == mdSpace && f.pending < mdBoxBreak
}

// lineBreak ends the line, and the paragraph if the line is empty.
func (f *mdFlow) lineBreak() {
	if f.pending == mdLine {
		f.endParagraph()
	}
	f.pending = mdLine
}

// add appends a piece that n draws, after the break that is due.
func (f *mdFlow) add(kind mdPieceKind, text string, n *renderedNode) {
	if len(f.pieces) > 0 {
		f.addBreak(kind, text, n)
	}
	if len(f.pieces) == 0 {
		f.firstRow = image.Rectangle{}
		if len(n.Lines) > 0 {
			f.firstRow = n.Lines[0]
		}
	}
	f.openMarks()
	f.pieces = append(f.pieces, mdPiece{kind: kind, text: text})
	f.pending, f.spaced, f.last, f.scriptEnd = mdNoBreak, false, n, mdScriptEnd{}
	if len(n.Lines) > 0 && !f.inScript {
		f.base = n.Lines[len(n.Lines)-1]
	}
}

func (f *mdFlow) addBreak(kind mdPieceKind, next string, n *renderedNode) {
	switch f.resolveBreak(next, n) {
	case mdBoxBreak:
		f.endParagraph()
	case mdLine:
		f.pieces = append(f.pieces, mdPiece{kind: mdSyntax, text: mdHardBreak})
	case mdSpace:
		space := mdPiece{text: " "}
		betweenCode := kind == mdCode && f.pieces[len(f.pieces)-1].kind == mdCode
		if betweenCode && len(f.opened) == len(f.marks) && f.sameCode(n) {
			space.kind = mdCode
		}
		f.pieces = append(f.pieces, space)
	default:
		f.closeScriptBefore(next)
	}
}

// sameCode reports whether n and the text before it are in one element of code, or in one signature.
func (f *mdFlow) sameCode(n *renderedNode) bool {
	isCode := tagIs("code", "kbd", "samp", "tt")
	return f.last.closest(8, isCode) == n.closest(8, isCode)
}

func mdSameRow(a, b image.Rectangle) bool {
	return min(a.Max.Y, b.Max.Y)-max(a.Min.Y, b.Min.Y) > min(a.Dy(), b.Dy())/2
}

// mdSeam is where two runs of text meet on one row.
type mdSeam struct {
	before, after string
	from, to      image.Rectangle
	gap, height   int // the gap is below zero if they overlap
}

// touches reports whether the two sides read as one word: a fifth of a line's height is less than any space.
func (s mdSeam) touches() bool {
	afterDropCap := s.from.Dy() > 2*s.to.Dy() && s.gap < s.height
	return s.gap*5 < s.height || afterDropCap
}

// isAtPunctuation reports whether one side is a sign that is written with no space, whatever padding it has.
func (s mdSeam) isAtPunctuation() bool {
	before, _ := utf8.DecodeLastRuneInString(s.before)
	after, _ := utf8.DecodeRuneInString(s.after)
	closes := unicode.In(after, unicode.Pe, unicode.Pf) || strings.ContainsRune(".,;:!?'、。，", after)
	return unicode.In(before, unicode.Ps, unicode.Pi) || closes && s.gap < s.height
}

// resolveBreak decides from the layout what stands between the last text and the next, which n draws.
func (f *mdFlow) resolveBreak(next string, n *renderedNode) mdBreak {
	if f.pending == mdSpace || f.pending == mdLine || f.last == n {
		return f.pending
	}
	var from, to image.Rectangle
	if len(f.last.Lines) > 0 && len(n.Lines) > 0 {
		from, to = f.last.Lines[len(f.last.Lines)-1], n.Lines[0]
	}
	// What follows a script is judged against the script's base, which is on its row.
	if !mdSameRow(from, to) && (f.scriptEnd.text == "" || !mdSameRow(f.base, to)) {
		if f.pending == mdBoxEdge {
			return mdSpace
		}
		return f.pending
	}
	seam := mdSeam{before: strings.TrimSpace(f.last.Text), after: next, from: from, to: to,
		gap: max(to.Min.X-from.Max.X, from.Min.X-to.Max.X), height: min(from.Dy(), to.Dy())}
	if f.pending == mdBoxBreak {
		return f.breakBetweenBlocks(seam, n)
	}
	return f.breakInLine(seam, n)
}

// breakBetweenBlocks is for blocks that stand side by side.
func (f *mdFlow) breakBetweenBlocks(seam mdSeam, n *renderedNode) mdBreak {
	isOneCharacter := utf8.RuneCountInString(seam.before) == 1 || utf8.RuneCountInString(seam.after) == 1
	switch {
	case seam.gap < -seam.height:
		return mdBoxBreak // One lies over the other, as the content of a closed panel does.
	case isOneCharacter && seam.touches() && !f.spaced:
		return mdNoBreak // letters or a currency sign in boxes of their own
	case f.inBox > 0 || mdSameRow(f.firstRow, seam.to) && len(n.Lines) == 1:
		return mdSpace
	}
	return mdBoxBreak
}

// breakInLine is for inline elements with no white space between them.
func (f *mdFlow) breakInLine(seam mdSeam, n *renderedNode) mdBreak {
	if seam.touches() || seam.isAtPunctuation() {
		return mdNoBreak
	}
	isPadded := func(n *renderedNode) bool { return n.closest(3, tagIs("code", "kbd", "mark", "sup", "sub")) != nil }
	gapIsPadding := isPadded(f.last) != isPadded(n) || f.inCode && f.sameCode(n)
	if gapIsPadding && seam.gap*2 < seam.height {
		return mdNoBreak
	}
	return mdSpace
}

// Raised and lowered text is written after ^ or _, since it would else run into its base and change a number.
const (
	mdLongestScript = 24   // bytes, where only the layout says that it is one
	mdAscent        = 0.8  // the part of a line's box that is above the baseline, in most fonts
	mdLeastShift    = 0.12 // of the base's height; different fonts on one baseline seem to be shifted by less
)

// mdScriptEnd is a script that has just ended with no brackets around it.
type mdScriptEnd struct {
	text string
	sign int // the index of that piece
}

// mdDeclaredScript returns "^" for an element that its tag or its style says is raised, "_" for lowered, or "".
func mdDeclaredScript(n *renderedNode) string {
	switch align := n.Style["vertical-align"]; {
	case n.Tag == "sup" || align == "super" && n.isInline():
		return "^"
	case n.Tag == "sub" || align == "sub" && n.isInline():
		return "_"
	}
	return ""
}

// scriptSign returns the sign to write before an element's text, or "" if it needs none.
func (f *mdFlow) scriptSign(n *renderedNode) string {
	sign, isMeant := mdDeclaredScript(n), mdCouldJoinBase
	adjoinsBase := !f.base.Empty() && !f.spaced && f.pending != mdLine
	if sign == "" && adjoinsBase && !f.inScript {
		sign, isMeant = f.shiftOf(n), mdIsNumberOrLetter
	}
	if sign == "" {
		return ""
	}
	text, _ := mdShortText(n, mdLongestName)
	isFootnote := func(link *renderedNode) bool { return f.notes.references[link] != "" }
	if !isMeant(text) || n.findNear(isFootnote) != nil || n.closest(2, isFootnote) != nil {
		return ""
	}
	return sign
}

// mdIsNumberOrLetter is for text that only the layout shifts. Small words are often centred beside large ones, as units
// and labels, and only a number or one letter can be mistaken for a part of its base.
func mdIsNumberOrLetter(text string) bool {
	first, _ := utf8.DecodeRuneInString(strings.TrimLeft(text, "+-−"))
	return unicode.IsDigit(first) && len(text) <= mdLongestScript || unicode.IsLetter(first) && utf8.RuneCountInString(text) == 1
}

// mdCouldJoinBase reports whether text in a sup or a sub could be read as a part of its base. "1st", "™", "[2]" and
// ".50" cannot, and nor can a sentence of small print.
func mdCouldJoinBase(text string) bool {
	first, _ := utf8.DecodeRuneInString(text)
	isOrdinal := slices.Contains([]string{"st", "nd", "rd", "th", "er", "re", "ème", "º", "ª", "tm"}, strings.ToLower(text))
	isRemark := strings.Count(text, " ") > 1 && len(text) > mdLongestScript
	return !isOrdinal && !isRemark && (mdIsWordRune(first) || strings.ContainsRune("+-−(", first))
}

// shiftOf returns the sign for an element that is drawn directly after the base, all of it above or below its baseline.
func (f *mdFlow) shiftOf(n *renderedNode) (sign string) {
	base := f.base
	if gap := n.Box.Min.X - base.Max.X; max(gap, -gap)*4 > base.Dy() {
		return ""
	}
	baseline := func(line image.Rectangle) float64 { return float64(line.Min.Y) + mdAscent*float64(line.Dy()) }
	least := max(2, mdLeastShift*float64(base.Dy()))
	isBase := func(text *renderedNode) bool {
		if !mdIsText(text) {
			return false
		}
		if len(text.Lines) != 1 || text.Tag != "" {
			return true
		}
		line := text.Lines[0]
		adjoins := line.Min.Y < base.Max.Y && line.Max.Y > base.Min.Y && line.Dy() <= base.Dy()
		if sign == "" && (line.Min.X-base.Max.X)*4 > base.Dy() {
			return true // Its padding sets it apart, as a badge's does.
		}
		switch shift := baseline(base) - baseline(line); {
		case adjoins && shift >= least && sign != "_":
			sign = "^"
		case adjoins && shift <= -least && sign != "^":
			sign = "_"
		default:
			return true
		}
		return false
	}
	// Cells stay apart anyway, and a large first letter is no base.
	before := []rune(strings.TrimSpace(f.last.Text))
	afterDropCap := len(before) == 1 && unicode.IsLetter(before[0]) && base.Dy() > 2*n.Box.Dy()
	if afterDropCap || mdIsCell(n) || n.findNear(isBase) != nil {
		return ""
	}
	return sign
}

// script adds raised or lowered text. Brackets say where it ends, unless it is one number or one word.
func (f *mdFlow) script(n *renderedNode, sign string) {
	text, _ := mdShortText(n, mdLongestName)
	kind, outer := mdText, f.inScript
	if f.inCode {
		kind = mdCode
	}
	joined := !f.spaced && f.pending != mdLine && (f.pending != mdBoxBreak || mdDeclaredScript(n) == "")
	if joined {
		f.pending = mdNoBreak
	}
	bare := strings.TrimRight(strings.TrimLeft(text, "+-−"), "+-−")
	needsBrackets := strings.ContainsFunc(bare, func(r rune) bool { return !mdIsWordRune(r) && r != '.' })
	if needsBrackets {
		sign += "("
	}
	f.inScript = true
	f.add(kind, sign, &renderedNode{})
	at, blocks := len(f.pieces)-1, len(f.blocks)
	f.phrase(n)
	f.inScript = outer
	switch {
	case blocks != len(f.blocks):
	case needsBrackets:
		f.pieces = append(f.pieces, mdPiece{kind: kind, text: ")"})
	default:
		f.scriptEnd = mdScriptEnd{text, at}
	}
	if !n.isInline() {
		f.breakAtLeast(mdBoxBreak)
	}
}

// closeScriptBefore puts brackets around the last script if what follows it directly would seem to go on with it.
func (f *mdFlow) closeScriptBefore(next string) {
	last, _ := utf8.DecodeLastRuneInString(f.scriptEnd.text)
	first, _ := utf8.DecodeRuneInString(next)
	if unicode.IsDigit(first) && mdIsWordRune(last) || unicode.IsLetter(first) && unicode.IsLetter(last) {
		sign := &f.pieces[f.scriptEnd.sign]
		sign.text += "("
		f.pieces = append(f.pieces, mdPiece{kind: sign.kind, text: ")"})
	}
}

// picture adds a picture, unless there is neither an address nor a name to give.
func (f *mdFlow) picture(n *renderedNode) {
	address := f.pictures(n)
	name, _, _ := mdCollapse(n.Text, false)
	if address == "" && name == "" {
		return
	}
	var out strings.Builder
	escaper := mdEscaper{out: &out, inLink: true, tildes: 2}
	escaper.write(name, false, ']')
	f.breakAtLeast(mdSpace)
	f.add(mdPicture, "!["+out.String()+"]("+mdDestination(&mdMark{href: address})+")", n)
	f.breakAtLeast(mdSpace)
	f.base = image.Rectangle{}
}

// text adds a run of text, with its white space collapsed as the page does.
func (f *mdFlow) text(n *renderedNode) {
	lines := []string{n.Text}
	if collapse := n.Style["white-space-collapse"]; collapse != "collapse" && collapse != "" {
		lines = strings.Split(n.Text, "\n")
	}
	for i, line := range lines {
		if i > 0 {
			f.lineBreak()
		}
		words, leading, trailing := mdCollapse(line, f.inCode && mdKeepsSpaces(n))
		if leading {
			f.breakAtLeast(mdSpace)
		}
		if words == "" {
			continue
		}
		if f.inCode {
			f.add(mdCode, words, n)
		} else {
			f.add(mdText, words, n)
		}
		if trailing {
			f.breakAtLeast(mdSpace)
		}
	}
}

// mdCollapse returns text without unseen characters, with single spaces and trimmed, and which ends had space.
func mdCollapse(text string, keepRuns bool) (words string, leading, trailing bool) {
	var out strings.Builder
	out.Grow(len(text))
	spaces := 0
	for _, r := range text {
		switch {
		case unicode.IsSpace(r):
			spaces++
			leading = leading || out.Len() == 0
		case !mdIsUnseen(r):
			for ; spaces > 0 && out.Len() > 0; spaces-- {
				if spaces == 1 || keepRuns {
					out.WriteByte(' ')
				}
			}
			out.WriteRune(r)
			spaces = 0
		}
	}
	return out.String(), leading, spaces > 0
}

// phrase adds an element that is no block of Markdown's own.
func (f *mdFlow) phrase(n *renderedNode) {
	write := func() { f.children(n) }
	switch n.Tag {
	case "a":
		f.link(n)
	case "em", "i", "cite", "dfn", "var":
		f.marked(mdMark{delimiter: "*", tag: n.Tag}, write)
	case "strong", "b":
		f.marked(mdMark{delimiter: "**", tag: n.Tag}, write)
	case "del", "s", "strike":
		f.marked(mdMark{delimiter: "~~"}, write)
	case "code", "kbd", "samp", "tt":
		f.asCode(n, true)
	case "q":
		f.wrapped(n, "“", "”")
	case "rt":
		f.wrapped(n, "(", ")")
	default:
		write()
	}
}

// asCode adds an element's children, as code if it is that.
func (f *mdFlow) asCode(n *renderedNode, isCode bool) {
	outer := f.inCode
	f.inCode = outer || isCode
	f.children(n)
	f.inCode = outer
}

// wrapped adds an element's children between two signs that the layout stands for.
func (f *mdFlow) wrapped(n *renderedNode, before, after string) {
	if !mdHasText(n) {
		return
	}
	sign := &renderedNode{}
	f.add(mdText, before, sign)
	f.children(n)
	if len(f.pieces) > 0 {
		f.pieces = append(f.pieces, mdPiece{text: after})
	}
}

func (f *mdFlow) link(n *renderedNode) {
	if label := f.notes.references[n]; label != "" {
		f.add(mdSyntax, "[^"+label+"]", &renderedNode{})
		return
	}
	if mdIsPermalink(n, f.inHeading) || f.notes.backLinks[n] {
		return
	}
	href := n.Attrs["href"]
	if !mdLeadsAnywhere(href) || f.inHeading && mdFragment(n) != "" {
		f.children(n)
		return
	}
	mark := mdMark{href: href}
	if !f.inCode {
		mark.title = mdLinkTitle(n)
	}
	// Of a card, the heading carries the link.
	if heading := n.findNear(mdIsWrittenHeading); heading != nil && heading != n {
		f.cardLinks[heading] = mark
		f.children(n)
		return
	}
	f.marked(mark, func() { f.children(n) })
}

// mdLeadsAnywhere reports whether an address means something outside its page, and is safe to follow.
func mdLeadsAnywhere(href string) bool {
	scheme, _, absolute := strings.Cut(strings.ToLower(href), ":")
	return absolute && !strings.HasSuffix(href, "#") && !slices.Contains([]string{"javascript", "vbscript", "data", "blob"}, scheme)
}

// mdLinkTitle returns a link's title if it is worth its length: one that an author wrote, on a link with no other
// attributes, and not one of the many that a generator made from the text or the address.
func mdLinkTitle(link *renderedNode) string {
	title, _, _ := mdCollapse(link.Attrs["title"], false)
	if title == "" || len(link.Attrs) != 2 || len(title) > mdLongestName {
		return ""
	}
	text, _ := mdShortText(link, mdLongestName)
	if strings.EqualFold(title, text) || strings.Contains(link.Attrs["href"], strings.ReplaceAll(title, " ", "_")) {
		return ""
	}
	return title
}

// mdIsPermalink reports whether a link is a sign that points into its own page.
func mdIsPermalink(link *renderedNode, inHeading bool) bool {
	if !strings.Contains(link.Attrs["href"], "#") {
		return false
	}
	text, short := mdShortText(link, 8)
	if !short || text == "" {
		return false
	}
	if inHeading {
		return !strings.ContainsFunc(text, mdIsWordRune)
	}
	return slices.Contains([]string{"¶", "§", "#", "🔗", "⚓", "◆"}, text) && mdFragment(link) != ""
}
