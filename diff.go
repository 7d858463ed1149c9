// The edits that turn one sequence into another: lines, words, or the rows of a picture.

package main

import (
	"slices"
	"sort"
)

const (
	diffSearchLimit = 512 // edits that one exact search looks ahead
	diffAnchorDepth = 4   // times that a stretch may be split at anchors
)

// diffEdit replaces old[oldStart:oldEnd] with new[newStart:newEnd].
type diffEdit struct{ oldStart, oldEnd, newStart, newEnd int }

type differ[T comparable] struct {
	old, new []T
	edits    []diffEdit
	reach    []int32 // the search's table: for each number of edits and each diagonal, how far into old it gets
}

// diffSequences returns the edits in order, none touching the next. They are the fewest possible (Myers) if 512 items
// or fewer change. Otherwise the sequences are split at their rarest common items and each part is searched again, so
// n items take O(512 n + n log n) time and O(n) memory whatever they hold.
func diffSequences[T comparable](old, new []T) []diffEdit {
	d := &differ[T]{old: old, new: new}
	d.compare(diffEdit{0, len(old), 0, len(new)}, diffAnchorDepth)
	return d.edits
}

// diffTrim narrows an edit by the items that its two sides start and end with alike.
func diffTrim[T comparable](old, new []T, e diffEdit) diffEdit {
	for e.oldStart < e.oldEnd && e.newStart < e.newEnd && old[e.oldStart] == new[e.newStart] {
		e.oldStart, e.newStart = e.oldStart+1, e.newStart+1
	}
	for e.oldStart < e.oldEnd && e.newStart < e.newEnd && old[e.oldEnd-1] == new[e.newEnd-1] {
		e.oldEnd, e.newEnd = e.oldEnd-1, e.newEnd-1
	}
	return e
}

func (d *differ[T]) add(e diffEdit) {
	if n := len(d.edits) - 1; n >= 0 && d.edits[n].oldEnd == e.oldStart && d.edits[n].newEnd == e.newStart {
		d.edits[n].oldEnd, d.edits[n].newEnd = e.oldEnd, e.newEnd
	} else if e.oldStart < e.oldEnd || e.newStart < e.newEnd {
		d.edits = append(d.edits, e)
	}
}

func (d *differ[T]) compare(rest diffEdit, depth int) {
	for rest = diffTrim(d.old, d.new, rest); rest.oldStart < rest.oldEnd && rest.newStart < rest.newEnd; depth = 0 {
		path, x, y := d.search(rest)
		if depth > 0 && (x < rest.oldEnd || y < rest.newEnd) {
			if anchors := d.anchors(rest); len(anchors) > 0 {
				for _, at := range anchors {
					d.compare(diffEdit{rest.oldStart, at[0], rest.newStart, at[1]}, depth-1)
					rest.oldStart, rest.newStart = at[0]+1, at[1]+1
				}
				d.compare(rest, depth-1)
				return
			}
		}
		for _, e := range slices.Backward(path) {
			d.add(e)
		}
		rest.oldStart, rest.newStart = x, y
	}
	d.add(rest)
}

// search returns the shortest path through e, last edit first, or the one that gets furthest within the limit; and
// the place where that path ends.
func (d *differ[T]) search(e diffEdit) (path []diffEdit, oldEnd, newEnd int) {
	old, new := d.old[e.oldStart:e.oldEnd], d.new[e.newStart:e.newEnd]
	d.reach = d.reach[:0]
	// step makes the nth edit of a path with the given number of removals. It returns -1 if there is no room.
	step := func(n, removals int) (x int, removes bool) {
		if n == 0 {
			return 0, false
		}
		before := d.reach[n*(n-1)/2:]
		if x = -1; removals < n && before[removals] >= 0 && int(before[removals])+n-2*removals <= len(new) {
			x = int(before[removals])
		}
		if removals > 0 {
			if from := int(before[removals-1]); from >= max(x, 0) && from < len(old) {
				return from + 1, true
			}
		}
		return x, false
	}
	var edits, removals int
	for n := 0; n <= diffSearchLimit && oldEnd+newEnd < len(old)+len(new); n++ {
		for r := range n + 1 {
			x, _ := step(n, r)
			y := x + n - 2*r
			for x >= 0 && x < len(old) && y < len(new) && old[x] == new[y] {
				x, y = x+1, y+1
			}
			d.reach = append(d.reach, int32(x))
			if x >= 0 && (x+y > oldEnd+newEnd || x+y == oldEnd+newEnd && 2*r <= n) { // of equals, the straightest
				edits, removals, oldEnd, newEnd = n, r, x, y
			}
		}
	}
	for ; edits > 0; edits-- {
		x, removes := step(edits, removals)
		x, y := e.oldStart+x, e.newStart+x+edits-2*removals
		if removes {
			path, removals = append(path, diffEdit{x - 1, x, y, y}), removals-1
		} else {
			path = append(path, diffEdit{x, x, y - 1, y})
		}
	}
	return path, e.oldStart + oldEnd, e.newStart + newEnd
}

// anchors pairs the rarest items that both sides hold equally often, and keeps the most pairs that stay in order.
func (d *differ[T]) anchors(e diffEdit) [][2]int {
	type tally struct{ old, new, next int32 }
	tallies := make(map[T]tally, e.newEnd-e.newStart)
	later := make([]int32, e.newEnd-e.newStart) // where the same item comes next
	for y := e.newEnd - 1; y >= e.newStart; y-- {
		t := tallies[d.new[y]]
		later[y-e.newStart], tallies[d.new[y]] = t.next, tally{0, t.new + 1, int32(y)}
	}
	for _, item := range d.old[e.oldStart:e.oldEnd] {
		if t, ok := tallies[item]; ok {
			tallies[item] = tally{t.old + 1, t.new, t.next}
		}
	}
	rarest := int32(64) // more common than this is a blank line, whose count matches by chance
	for _, t := range tallies {
		if t.old == t.new {
			rarest = min(rarest, t.old)
		}
	}
	var pairs, anchors [][2]int
	for x := e.oldStart; x < e.oldEnd; x++ {
		if t := tallies[d.old[x]]; t.old == rarest && t.new == rarest {
			pairs = append(pairs, [2]int{x, int(t.next)})
			tallies[d.old[x]] = tally{t.old, t.new, later[int(t.next)-e.newStart]}
		}
	}
	for i, kept := range diffLongestRise(len(pairs), func(i int) int { return pairs[i][1] }) {
		if kept {
			anchors = append(anchors, pairs[i])
		}
	}
	return anchors
}

// diffLongestRise marks a longest subsequence of n keys that never falls.
func diffLongestRise(n int, key func(int) int) []bool {
	ends, before, kept := []int{-1}, make([]int, n), make([]bool, n)
	for i := range n {
		length := 1 + sort.Search(len(ends)-1, func(j int) bool { return key(ends[j+1]) > key(i) })
		if before[i] = ends[length-1]; length == len(ends) {
			ends = append(ends, i)
		}
		ends[length] = i
	}
	for i := ends[len(ends)-1]; i >= 0; i = before[i] {
		kept[i] = true
	}
	return kept
}
