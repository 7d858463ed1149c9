// Hiding advertisements, consent banners, chat widgets and promotions in a tab. inpage/clutter.js decides; this
// file gives it sight into frames and closed shadow roots.

package main

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"time"
)

const (
	// frameLookTime bounds a look into a page's frames, so that one which hangs does not hold up the page.
	frameLookTime = 3 * time.Second
	// frameLookDepth is how far frames within frames are followed.
	frameLookDepth = 2
)

// hideClutter hides the given kinds until the tab's turn ends. It can be called again for what arrives late: the
// counts are of everything hidden in this turn.
func hideClutter(ctx context.Context, p *page, kinds []string) (map[string]int, error) {
	if len(kinds) == 0 {
		return map[string]int{}, nil
	}
	return hideClutterIn(ctx, p.top(), kinds, 0)
}

func hideClutterIn(ctx context.Context, f *frame, kinds []string, depth int) (map[string]int, error) {
	var found struct {
		Counts         map[string]int
		Frames, Sealed bool
	}
	hide := func() error { return f.run(ctx, "clutter.hide", &found, kinds) }
	err := hide()
	if err == nil && found.Sealed {
		if err = f.noteClosedRoots(ctx); err == nil {
			err = hide()
		}
	}
	if err != nil || !found.Frames || depth == frameLookDepth {
		return found.Counts, err
	}
	children, err := f.children(ctx)
	if err != nil {
		return nil, err
	}
	// A floating frame is judged by what it holds; a large one that stays may have clutter of its own.
	summaries, err := askFrames(ctx, f, children, "clutter.floatingFrames",
		func(ctx context.Context, child *frame) (summary json.RawMessage, err error) {
			err = child.run(ctx, "layers.summarize", &summary)
			return summary, err
		})
	if err == nil && len(summaries) > 0 {
		if err = f.run(ctx, "layers.noteFrames", nil, summaries); err == nil {
			err = hide()
		}
	}
	if err != nil {
		return nil, err
	}
	inner, err := askFrames(ctx, f, children, "clutter.largeFrames",
		func(ctx context.Context, child *frame) (map[string]int, error) {
			return hideClutterIn(ctx, child, kinds, depth+1)
		})
	for _, counts := range inner {
		for kind, count := range counts {
			found.Counts[kind] += count
		}
	}
	return found.Counts, err
}

// askFrames puts a question to those of a frame's children whose ids an in-page function lists, and gives the
// answers by id. A child that fails to answer is left out.
func askFrames[Answer any](ctx context.Context, f *frame, children []*frame, chooser string,
	ask func(context.Context, *frame) (Answer, error)) (map[string]Answer, error) {
	var chosen []string
	if err := f.run(ctx, chooser, &chosen); err != nil {
		return nil, err
	}
	looking, cancel := context.WithTimeout(ctx, frameLookTime)
	defer cancel()
	var mu sync.Mutex
	var group sync.WaitGroup
	answers := map[string]Answer{}
	for _, child := range children {
		if !slices.Contains(chosen, child.id) {
			continue
		}
		group.Go(func() {
			if answer, err := ask(looking, child); err == nil {
				mu.Lock()
				defer mu.Unlock()
				answers[child.id] = answer
			}
		})
	}
	group.Wait()
	return answers, context.Cause(ctx)
}
