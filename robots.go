// robots.txt, by RFC 9309.

package main

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"
)

const (
	robotsAgent    = "page-scanner"
	robotsMaxBytes = 512 << 10
)

// robotsRules are the lines of a robots.txt that apply to us. With none, everything is allowed.
type robotsRules []robotsRule

type robotsRule struct {
	pattern string
	allow   bool
}

// parseRobots returns the rules of every group that names us or, if none does, of every group for `*`.
func parseRobots(data []byte) robotsRules {
	data = data[:min(len(data), robotsMaxBytes)]
	text, err := decodeText(data)
	if err != nil {
		text = strings.TrimPrefix(string(data), "\ufeff") // a stray byte must not lift every rule
	}
	var ours, anyones robotsRules
	var named, forUs, forAnyone, inRules bool
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		line, _, _ = strings.Cut(line, "#")
		key, value, _ := strings.Cut(line, ":")
		key, value = strings.ToLower(strings.TrimSpace(key)), strings.TrimSpace(value)
		switch key {
		case "user-agent":
			if inRules {
				forUs, forAnyone, inRules = false, false, false
			}
			product := strings.ToLower(value[:strings.IndexAny(value+" ", "/ \t")])
			forUs, forAnyone = forUs || product == robotsAgent, forAnyone || product == "*"
			named = named || forUs
		case "allow", "disallow":
			inRules = true
			rule := robotsRule{robotsSpelling(value), key == "allow"}
			if forUs && value != "" {
				ours = append(ours, rule)
			}
			if forAnyone && value != "" {
				anyones = append(anyones, rule)
			}
		}
	}
	if named {
		return ours
	}
	return anyones
}

// robotsSpelling gives equal paths one spelling: unreserved characters plain, and those outside ASCII escaped.
func robotsSpelling(path string) string {
	var spelled strings.Builder
	for i := 0; i < len(path); i++ {
		b, escape := path[i], false
		if b == '%' && i+2 < len(path) {
			if n, err := strconv.ParseUint(path[i+1:i+3], 16, 8); err == nil {
				b, i = byte(n), i+2
				escape = url.QueryEscape(string(rune(b))) != string(rune(b))
			}
		}
		if escape || b <= ' ' || b >= 0x7f {
			fmt.Fprintf(&spelled, "%%%02X", b)
		} else {
			spelled.WriteByte(b)
		}
	}
	return spelled.String()
}

// allows applies the longest rule that matches. Allow wins a tie.
func (rules robotsRules) allows(address *url.URL) bool {
	path := strings.NewReplacer("*", "%2A", "$", "%24").Replace(robotsSpelling(address.RequestURI()))
	best := robotsRule{allow: true}
	for _, rule := range rules {
		longer := len(rule.pattern) - len(best.pattern)
		if (longer > 0 || longer == 0 && rule.allow) && robotsMatch(rule.pattern, path) {
			best = rule
		}
	}
	return best.allow
}

// robotsMatch matches the start of a path. `*` is any text, and a final `$` is the end. It never backtracks.
func robotsMatch(pattern, path string) bool {
	pattern, anchored := strings.CutSuffix(pattern, "$")
	parts := strings.Split(strings.ReplaceAll(pattern, "$", "%24"), "*")
	rest, matched := strings.CutPrefix(path, parts[0])
	for i := 1; matched && i < len(parts); i++ {
		if anchored && i == len(parts)-1 {
			return strings.HasSuffix(rest, parts[i])
		}
		_, rest, matched = strings.Cut(rest, parts[i])
	}
	return matched && (!anchored || rest == "")
}
