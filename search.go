// search: asking a search engine through the browser. inpage/search.js reads the result page.

package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"
	"time"
)

const (
	searchDefault = "https://www.google.com/search?q={query}"
	// searchTimeout is how long a loaded page is watched for results that a script draws.
	searchTimeout    = 3 * time.Second
	searchSettleTime = 200 * time.Millisecond
	// searchPageSize is about what an engine shows at once. Only a call for more turns the page.
	searchPageSize = 10
)

type searchArgs struct {
	Query string `json:"query" arg:"required,positional" help:"what to search for"`
	Max   int    `json:"max_results" default:"10" range:"1,50" help:"the most results to give"`
}

type searchResult struct {
	Title   string `json:"title"`
	URL     string `json:"url"`
	Site    string `json:"site,omitempty"` // the host that the engine shows, where URL is its own opaque link
	Snippet string `json:"snippet"`
}

type searchReply struct {
	actionReply
	Results []searchResult `json:"results"`
}

// searchPage is one page of results.
type searchPage struct {
	Results []searchResult
	Next    string
}

// searchAddress puts a query into an engine's template.
func searchAddress(template, query string) (string, error) {
	query = strings.TrimSpace(query)
	if query == "" {
		return "", fail(errBadArgument, "The query is empty.").hint("Give some words to search for.")
	}
	if !strings.Contains(template, "{query}") {
		return "", fail(errConfig, "PAGE_SCANNER_SEARCH_URL has no {query} in it.").
			hint("Set it to an address such as %s.", searchDefault)
	}
	// %20 is a space in a path too, where + is not.
	return strings.ReplaceAll(template, "{query}", strings.ReplaceAll(url.QueryEscape(query), "+", "%20")), nil
}

func search(c *call, args *searchArgs) (any, error) {
	address, err := searchAddress(cmp.Or(c.settings.Env.get("PAGE_SCANNER_SEARCH_URL"), searchDefault), args.Query)
	if err != nil {
		return nil, err
	}
	if address, err = c.address(address); err != nil {
		return nil, err
	}
	results := []searchResult{}
	reply, err := c.act(tabNeed{loads: true}, func(ctx context.Context, a *action) error {
		found, err := readSearchPage(ctx, a.page, address, min(args.Max, searchPageSize))
		if isKind(err, errDialog) {
			a.willSend(a.top()) // the reply tells of the dialog
		}
		if err != nil {
			return err
		}
		for {
			before := len(results)
			results = appendSearchResults(results, found.Results, args.Max)
			wantsMore := args.Max > searchPageSize && len(results) < args.Max
			if !wantsMore || found.Next == "" || len(results) == before {
				return nil
			}
			found, err = readSearchPage(ctx, a.page, found.Next, searchPageSize)
			if err != nil {
				a.reply.Message = "A later page of results failed. " + err.Error()
				return nil
			}
		}
	})
	if err != nil {
		return nil, err
	}
	reply.Navigated, reply.Title = false, nil
	if len(results) == 0 {
		reply.Message = cmp.Or(reply.Message, "The page has no list of results; get_content reads it.")
	}
	return searchReply{*reply, results}, nil
}

// appendSearchResults adds the results that are new, up to a limit.
func appendSearchResults(results, found []searchResult, limit int) []searchResult {
	const maxTitle, maxSite, maxSnippet = 200, 253, 300
	for _, result := range found {
		known := slices.ContainsFunc(results, func(other searchResult) bool { return other.URL == result.URL })
		if !known && len(results) < limit {
			results = append(results, searchResult{shorten(result.Title, maxTitle), result.URL,
				shorten(result.Site, maxSite), shorten(result.Snippet, maxSnippet)})
		}
	}
	return results
}

// readSearchPage loads a page, and waits until it has results that have stopped growing, or a human check.
func readSearchPage(ctx context.Context, p *page, address string, enough int) (found searchPage, err error) {
	load, err := p.navigate(ctx, address)
	if err != nil {
		return found, err
	}
	ctx, cancel := p.answerContext(ctx)
	defer cancel()
	grew := time.Now()
	err = poll(ctx, searchTimeout, func(int) (bool, error) {
		before := len(found.Results)
		found = searchPage{}
		seen, err := lookForChallenges(ctx, p)
		switch {
		case len(seen.Challenges) > 0:
			return true, nil
		case load.Status >= 400:
			return true, fail(errNavigation, "The search engine answered with HTTP %d.", load.Status).
				hint("Try again later, or name another engine in PAGE_SCANNER_SEARCH_URL.")
		case err == nil:
			err = p.top().run(ctx, "search.read", &found)
		}
		if len(found.Results) != before {
			grew = time.Now()
		}
		settled := len(found.Results) >= enough || len(found.Results) > 0 && time.Since(grew) > searchSettleTime
		return settled || err != nil && !isGone(err), err // a page that has gone is leading on to another
	})
	return found, err
}

func showSearch(w io.Writer, reply searchReply) {
	var text strings.Builder
	for i, found := range reply.Results {
		address := found.URL
		if found.Site != "" {
			address = found.Site + ", through " + address
		}
		fmt.Fprintf(&text, "%d. %s\n   %s\n   %s\n", i+1, found.Title, address, found.Snippet)
	}
	if len(reply.Challenges) > 0 {
		fmt.Fprintf(&text, "%s: %s\n", reply.Status, strings.Join(reply.Challenges, ", "))
	}
	_, _ = fmt.Fprintln(w, printable(strings.TrimSpace(text.String()+reply.Message)))
}
