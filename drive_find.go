// Finding what a selector means in a tab, in whichever frame it is. extension/inpage/find.js searches one frame.

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// foundElement is an element in a frame. Its ref is a selector for scanner.find.one there.
type foundElement struct {
	frame *frame
	ref   string
	about string // set when there are several
}

// selectorMatches is what a selector finds in a tab.
type selectorMatches struct {
	elements []foundElement // the first few
	count    int
	shown    bool // these are the visible matches; otherwise there are only hidden ones
	radios   bool // they are the buttons of one radio group
}

// runCounted runs a function that hands out refs, which are numbered across all of a tab's frames and documents.
func runCounted(ctx context.Context, f *frame, function string, result any, args ...any) error {
	var raw json.RawMessage
	if err := f.run(ctx, function, &raw, append([]any{f.page.refsUsed.Load()}, args...)...); err != nil {
		return err
	}
	used, _ := strconv.ParseInt(string(jsonMember(raw, "refsUsed")), 10, 64)
	f.page.refsUsed.Store(used)
	return json.Unmarshal(raw, result)
}

// findMatches searches a frame. Only if nothing that matches is shown there does it go on to what costs more: closed
// shadow roots, then the child frames.
func findMatches(ctx context.Context, f *frame, selector string, limit int) (selectorMatches, error) {
	var here struct {
		Matches       []struct{ Ref, About string }
		Count         int
		Shown, Radios bool
		Inner, Frame  string // for a point over a child frame
	}
	locate := func() error { return runCounted(ctx, f, "find.locate", &here, selector, limit) }
	var children []*frame
	err := locate()
	if err == nil && !here.Shown {
		if children, err = f.children(ctx); err == nil {
			err = f.noteClosedRoots(ctx)
		}
		if err == nil {
			err = locate()
		}
	}
	found := selectorMatches{count: here.Count, shown: here.Shown, radios: here.Radios}
	for _, match := range here.Matches {
		found.elements = append(found.elements, foundElement{f, match.Ref, match.About})
	}
	if err != nil || found.shown {
		return found, err
	}
	for _, child := range children {
		if here.Inner != "" {
			if child.id == here.Frame {
				return findMatches(ctx, child, here.Inner, limit)
			}
			continue
		}
		inner, err := findMatches(ctx, child, selector, limit)
		if err == nil && inner.shown {
			err = f.run(ctx, "find.frameShown", &inner.shown, child.id)
		}
		switch {
		case err != nil && !frameLeftOut(err):
			return found, err
		case inner.shown && found.shown:
			found = selectorMatches{append(found.elements, inner.elements...), found.count + inner.count, true, false}
		case inner.shown || found.count == 0:
			found = inner
		}
	}
	return found, nil
}

// findElement gives the one element that a selector means.
func findElement(ctx context.Context, p *page, selector string) (foundElement, error) {
	found, err := findMatches(ctx, p.top(), selector, 5)
	if err != nil {
		return foundElement{}, err
	}
	return found.one(selector)
}

// absent says why a selector has no visible match.
func (m selectorMatches) absent(selector string) error {
	switch selector = shorten(selector, 200); {
	case m.count > 0:
		return fail(errNotActionable, "What matches %s is not visible.", selector).hint("Open the menu or section that holds it first.")
	case isRef(selector):
		return fail(errNoElement, "The ref %s is stale: its element is not in the page.", selector).hint("Take a new snapshot.")
	}
	return fail(errNoElement, "Nothing on the page matches %s.", selector).hint("Take a snapshot to see what is there.")
}

// one gives the only match. That may be hidden, as a file input often is.
func (m selectorMatches) one(selector string) (foundElement, error) {
	if m.count == 1 {
		return m.elements[0], nil
	} else if !m.shown {
		return foundElement{}, m.absent(selector)
	}
	var candidates []string
	for _, element := range m.elements[:min(5, len(m.elements))] {
		candidates = append(candidates, strings.TrimSpace(fmt.Sprintf("%s [%s]", element.about, element.ref)))
	}
	return foundElement{}, fail(errAmbiguous, "%d elements match %s: %s.", m.count, shorten(selector, 200), strings.Join(candidates, ", ")).
		hint("Use one of these refs, or a narrower selector.")
}

// elementShown reports whether anything that a selector matches is visible.
func elementShown(ctx context.Context, p *page, selector string) (bool, error) {
	found, err := findMatches(ctx, p.top(), selector, 0)
	return found.shown, err
}

func isRef(selector string) bool {
	number, ok := strings.CutPrefix(strings.Trim(selector, " []@"), "e")
	_, err := strconv.Atoi(number)
	return ok && err == nil
}

func isPoint(selector string) bool {
	parts := strings.Split(selector, ",")
	return len(parts) == 2 && !slices.ContainsFunc(parts, func(part string) bool {
		return strings.TrimSpace(part) == "" || strings.Trim(part, " -.0123456789") != ""
	})
}
