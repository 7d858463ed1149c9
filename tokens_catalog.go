// catalog.pdf: the palette, the type scale, and each variant cut from its page as vector artwork.

package main

import (
	"cmp"
	"fmt"
	"image/color"
	"io"
	"slices"
	"strings"
)

// An A4 sheet, in CSS pixels.
const catalogWidth, catalogHeight, catalogMargin, catalogGap = 794.0, 1123.0, 48.0, 16.0

// catalog lays cells out in rows, and rows on pages.
type catalog struct {
	pages           []pdfPage
	bookmarks       []pdfBookmark
	x, y, rowHeight float64
	heading         *pdfBookmark // waits for its first cell, so that it never ends a page
}

// cell makes room, and returns the page and the corner of that room.
func (c *catalog) cell(width, height float64) (page *pdfPage, x, y float64) {
	headed := 0.0
	if c.heading != nil {
		headed = 48
	}
	if c.heading != nil || c.x+width > catalogWidth-catalogMargin {
		c.x, c.y, c.rowHeight = catalogMargin, c.y+c.rowHeight, 0
	}
	if len(c.pages) == 0 || c.y+headed+height > catalogHeight-catalogMargin {
		c.pages = append(c.pages, pdfPage{Width: catalogWidth, Height: catalogHeight})
		c.x, c.y, c.rowHeight = catalogMargin, catalogMargin, 0
	}
	page = &c.pages[len(c.pages)-1]
	if c.heading != nil {
		c.heading.Page, c.heading.Y = len(c.pages)-1, c.y
		page.Labels = append(page.Labels, pdfLabel{Text: shorten(c.heading.Text, 64), X: c.x, Y: c.y + 28, Size: 18,
			Bold: true, Color: color.RGBA{17, 17, 17, 255}})
		page.Fills = append(page.Fills, pdfFill{pdfRect{c.x, c.y + 36, catalogWidth - 2*catalogMargin, 1}, catalogRule})
		c.bookmarks, c.heading, c.y = append(c.bookmarks, *c.heading), nil, c.y+headed
	}
	x, c.x, c.rowHeight = c.x, c.x+width+catalogGap, max(c.rowHeight, height+catalogGap)
	return page, x, c.y
}

var catalogRule = color.RGBA{208, 208, 208, 255}

// catalogCaption writes lines of small text, the first in bold, cut to a width.
func catalogCaption(page *pdfPage, x, y, width float64, lines ...string) {
	for i, line := range lines {
		if most := int(width / 5); len([]rune(line)) > most {
			line = firstRunes(line, most-2) + "..."
		}
		page.Labels = append(page.Labels, pdfLabel{Text: line, X: x, Y: y + 9 + 12*float64(i), Size: 9, Bold: i == 0,
			Color: color.RGBA{64, 64, 64, 255}})
	}
}

// place draws a specimen under its caption, shrunk if it is wider or taller than a page allows.
func (c *catalog) place(s *designSpecimen, leastWidth float64, caption ...string) {
	cut := s.cut
	cut.Scale = min(1, (catalogWidth-2*catalogMargin)/max(1, cut.From.Width), 480/max(1, cut.From.Height))
	width, top := max(leastWidth, cut.From.Width*cut.Scale), 12*float64(len(caption))+4
	page, x, y := c.cell(width, top+cut.From.Height*cut.Scale)
	catalogCaption(page, x, y, width, caption...)
	if cut.X, cut.Y = x, y+top; cut.Source != nil {
		page.Cuts = append(page.Cuts, cut)
	}
}

func (d *designTokens) writeCatalog(w io.Writer, inventory *designInventory, components []*designComponent) error {
	c := &catalog{heading: &pdfBookmark{Level: 1, Text: "Palette"}}
	colors := slices.Clone(d.groups["color"])
	slices.SortStableFunc(colors, func(a, b *designToken) int { return b.measure.Uses - a.measure.Uses })
	names := map[[2]string][]string{} // tokens of one colour share a swatch
	colors = slices.DeleteFunc(colors, func(t *designToken) bool {
		names[t.values] = append(names[t.values], t.name)
		return len(names[t.values]) > 1
	})
	for _, t := range colors {
		const width = 162
		values := slices.Compact(slices.Clone(t.values[:]))
		named := names[t.values][:min(40, len(names[t.values]))]
		page, x, y := c.cell(width, 48+12*float64(len(values)+len(named)))
		page.Fills = append(page.Fills, pdfFill{pdfRect{x, y, width, 44}, catalogRule})
		for i, value := range values {
			swatch, _ := parseColor(value)
			r, g, b := swatch.over(newColor(colorVector{1, 1, 1}, 1)).bytes()
			part := (width - 2) / float64(len(values))
			page.Fills = append(page.Fills, pdfFill{pdfRect{x + 1 + float64(i)*part, y + 1, part, 42},
				color.RGBA{r, g, b, 255}})
			values[i] = strings.Repeat("dark ", i) + value
		}
		catalogCaption(page, x, y+48, width, append(values, named...)...)
	}

	c.heading = &pdfBookmark{Level: 1, Text: "Type scale"}
	styles := d.light.ranked("typography")
	size := func(m *designMeasure) float64 { return cssNumber(parseDesignFont(m.Value).size) }
	slices.SortStableFunc(styles, func(a, b *designMeasure) int { return cmp.Compare(size(b), size(a)) })
	for i, m := range styles {
		// A page has one title, so a size belongs to the scale even if it is used too little to be a token.
		t := d.nameOf(designValue{"typography", m.Value})
		if t != nil || i == 0 || size(styles[i-1]) != size(m) {
			c.place(cmp.Or(inventory.fonts[m.Value], &designSpecimen{}), catalogWidth-2*catalogMargin,
				cmp.Or(t, &designToken{name: "no token"}).name+"   "+m.Value)
		}
	}

	for _, component := range components {
		c.heading = &pdfBookmark{Level: 1, Text: component.Name}
		for _, variant := range component.Variants {
			c.place(variant.specimen, 160, variant.Name, fmt.Sprintf("%d used, %d x %d px", variant.Count,
				variant.Width, variant.Height))
		}
	}
	if c.heading = nil; len(c.pages) == 0 {
		page, x, y := c.cell(400, 20)
		catalogCaption(page, x, y, 400, "The page has no tokens and no components.")
	}
	document := newPDFDocument(w)
	for _, page := range c.pages {
		if err := document.addPage(page); err != nil {
			return err
		}
	}
	return document.finish(pdfInfo{Title: "Design catalogue", Source: d.pages[0], Bookmarks: c.bookmarks})
}
