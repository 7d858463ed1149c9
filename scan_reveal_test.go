// How long a page may be scrolled through.

package main

import (
	"context"
	"testing"
	"time"
)

func TestScrollingGetsHalfOfTheTimeout(t *testing.T) {
	if limit := revealTime(context.Background()); limit != time.Minute {
		t.Errorf("with no timeout, scrolling gets %v", limit)
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Hour)
	defer cancel()
	if limit := revealTime(ctx); limit.Round(10*time.Minute) != 30*time.Minute {
		t.Errorf("of an hour, scrolling gets %v", limit)
	}
}
