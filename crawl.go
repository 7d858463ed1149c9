// Which pages of a site a crawl reads, in what order, and why it passes over the others.

package main

import (
	"cmp"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"
	"unicode"
)

// Why a link was not followed: the keys of `crawl.skipped`.
const (
	skipOtherSite = "otherSite"
	skipNotPage   = "notAPage"
	skipAction    = "action"
	skipRobots    = "robots"
	skipNofollow  = "nofollow"
	skipSameKind  = "sameKind"
	skipDepth     = "depth"
	skipMaxPages  = "maxPages"
)

const (
	crawlFiles = `.pdf .zip .gz .tgz .bz2 .xz .tar .7z .rar .dmg .exe .msi .pkg .deb .rpm .apk .iso .png .jpg .jpeg .gif
		.webp .avif .svg .ico .mp3 .mp4 .mov .webm .wav .csv .tsv .xls .xlsx .doc .docx .ppt .pptx .epub .ics .vcf .txt
		.json .xml .rss .atom .css .woff .woff2 .ttf`
	// crawlCollections are folders whose pages all come from one template.
	crawlCollections = `blog post posts article articles news story stories product products item items user users u
		people author authors tag tags category categories topic topics event events job jobs recipe recipes wiki`
	// crawlManySiblings is how many pages in any other folder show the same.
	crawlManySiblings = 6
)

// crawler is the frontier of a breadth-first crawl of one origin. Its maps go by crawlKey.
type crawler struct {
	start    *url.URL
	robots   robotsRules
	maxDepth int
	queue    []crawlTarget
	queued   map[string]bool
	siblings map[string]int      // how many of the queued are in each folder
	visited  map[string]*url.URL // what was opened, and where that landed
	barred   map[string]string   // what a link has ruled out, whatever other links to it say
	skipped  map[string]string   // the reason for each address that was passed over
}

type crawlTarget struct {
	address *url.URL
	depth   int
}

func newCrawler(start *url.URL, robots robotsRules, maxDepth int) *crawler {
	return &crawler{start: start, robots: robots, maxDepth: maxDepth, queued: map[string]bool{},
		siblings: map[string]int{}, visited: map[string]*url.URL{crawlKey(start): start},
		barred: map[string]string{}, skipped: map[string]string{}}
}

// parseAddress is url.Parse for what a browser takes, which includes a stray percent sign. It never fails.
func parseAddress(text string) *url.URL {
	for _, spelling := range []string{text, strings.ReplaceAll(text, "%", "%25")} {
		if address, err := url.Parse(spelling); err == nil {
			return address
		}
	}
	return &url.URL{Opaque: text}
}

// crawlKey is the same for addresses of one page. A fragment counts only when it is a route.
func crawlKey(address *url.URL) string {
	folder, name := path.Split(address.Path)
	if strings.TrimSuffix(name, path.Ext(name)) == "index" {
		name = ""
	}
	key := crawlOrigin(address) + strings.TrimSuffix(folder+name, "/")
	query := address.Query()
	maps.DeleteFunc(query, func(name string, _ []string) bool { return strings.HasPrefix(name, "utm_") })
	if len(query) > 0 {
		key += "?" + query.Encode()
	}
	if route := crawlRoute(address); route != "" {
		key += "#" + route
	}
	return key
}

func crawlRoute(address *url.URL) string {
	if strings.IndexAny(address.Fragment, "/!") != 0 {
		return ""
	}
	return strings.Trim(address.Fragment, "/!")
}

func crawlOrigin(address *url.URL) string {
	usualPort := map[string]string{"http": ":80", "https": ":443"}[address.Scheme]
	return address.Scheme + "://" + strings.TrimSuffix(strings.ToLower(address.Host), usualPort)
}

// sameSite is looser than one origin: http and https, and a host with and without "www.", are one site.
func sameSite(a, b *url.URL) bool {
	site := func(address *url.URL) string {
		_, host, _ := strings.Cut(crawlOrigin(address), "://")
		return strings.TrimPrefix(host, "www.")
	}
	return site(a) == site(b)
}

// crawlIsID reports whether a part of a path is, or holds, a number, a date, a hash or the like.
func crawlIsID(part string) bool {
	for word := range strings.FieldsFuncSeq(part, func(r rune) bool { return strings.ContainsRune("-_.", r) }) {
		digits := len(word) - len(strings.Join(strings.FieldsFunc(word, unicode.IsDigit), ""))
		if digits == len(word) || digits >= 3 || digits >= 2 && len(word) >= 8 {
			return true
		}
	}
	return false
}

// crawlParts splits the path and the route of an address.
func crawlParts(address *url.URL) []string {
	whole := strings.TrimSuffix(address.Path, "/index.html") + "/" + crawlRoute(address)
	return strings.FieldsFunc(whole, func(r rune) bool { return r == '/' })
}

// kind is the same for addresses that one template probably serves: /orders/17 and /orders/18, or two posts of a blog.
func (c *crawler) kind(address *url.URL) string {
	parts := crawlParts(address)
	kind := slices.Clone(parts)
	for i, part := range parts {
		folder := strings.Join(parts[:i], "/")
		// The pages at the top, or around the start, are a site's sections however many they are.
		language := i == 1 && (len(folder) == 2 || len(folder) == 5 && folder[2] == '-')
		section := i == 0 || language || strings.HasPrefix(c.start.Path+"/", "/"+folder+"/")
		many := !section && (c.siblings[folder] >= crawlManySiblings || strings.Count(part, "-") >= 2)
		if many || crawlIsID(part) || i > 0 && slices.Contains(strings.Fields(crawlCollections), parts[i-1]) {
			kind[i] = "*"
		}
	}
	for _, name := range []string{"page", "p", "view", "route", "tab", "section", "module", "controller"} {
		if value := address.Query().Get(name); value != "" && !crawlIsID(value) {
			kind = append(kind, name+"="+value)
		}
	}
	return strings.Join(kind, "/")
}

// forbids says why an address must not be requested, whatever link or redirect leads to it, or returns "".
func (c *crawler) forbids(address *url.URL) string {
	switch {
	case crawlOrigin(address) != crawlOrigin(c.start):
		return skipOtherSite
	case crawlAddressActs(address):
		return skipAction
	case !c.robots.allows(address):
		return skipRobots
	case slices.Contains(strings.Fields(crawlFiles), strings.ToLower(path.Ext(address.Path))):
		return skipNotPage
	}
	return c.barred[crawlKey(address)]
}

// add takes the links of a page at the given depth. The page's own nofollow holds only for its own links.
func (c *crawler) add(links []crawlLink, nofollow bool, depth int) {
	for _, link := range links {
		address := parseAddress(link.Href)
		if address.Scheme != "http" && address.Scheme != "https" {
			c.skipped[shorten(link.Href, 200)] = skipNotPage
			continue
		}
		key := crawlKey(address)
		if _, download := link.Attrs["download"]; link.acts() {
			c.barred[key] = skipAction
		} else if download {
			c.barred[key] = skipNotPage
		} else if crawlMentions(crawlWords(link.Attrs["rel"]), "nofollow") {
			c.barred[key] = cmp.Or(c.barred[key], skipNofollow)
		}
		switch reason := c.forbids(address); {
		case c.queued[key]:
		case reason != "":
			c.skipped[key] = reason
		case nofollow:
			c.skipped[key] = skipNofollow
		case depth >= c.maxDepth:
			c.skipped[key] = skipDepth
		default:
			parts := crawlParts(address)
			c.siblings[strings.Join(parts[:max(0, len(parts)-1)], "/")]++
			c.queued[key], c.queue = true, append(c.queue, crawlTarget{address, depth + 1})
		}
	}
}

// next returns the page to open next. With no room for another, it only accounts for those that are left.
func (c *crawler) next(room bool) (crawlTarget, bool) {
	kinds := map[string]bool{}
	for _, address := range c.visited {
		kinds[c.kind(address)] = true
	}
	for len(c.queue) > 0 {
		target, key := c.queue[0], crawlKey(c.queue[0].address)
		c.queue = c.queue[1:]
		switch reason := c.forbids(target.address); {
		case reason != "":
			c.skipped[key] = reason
		case kinds[c.kind(target.address)]:
			c.skipped[key] = skipSameKind
		case !room:
			c.skipped[key] = skipMaxPages
		default:
			c.visited[key] = target.address
			return target, true
		}
	}
	return crawlTarget{}, false
}

// passedOver lists the addresses that were never opened, by reason.
func (c *crawler) passedOver() map[string][]string {
	byReason := map[string][]string{}
	for _, key := range slices.Sorted(maps.Keys(c.skipped)) {
		if c.visited[key] == nil {
			byReason[c.skipped[key]] = append(byReason[c.skipped[key]], key)
		}
	}
	return byReason
}
