package main

import (
	"math/rand"
	"regexp"
	"strings"
	"testing"
)

func TestRobots(t *testing.T) {
	const all = "User-agent: *\n"
	for _, c := range []struct{ name, file, allowed, disallowed string }{
		{"prefix", all + "Disallow: /a", "/ /b /A", "/a /ab /a/b?c"},
		{"empty rule", all + "Disallow:", "/a", ""},
		{"longest wins", all + "Allow: /a\nDisallow: /a/b\nAllow: /a/b/c", "/a/x /a/b/c", "/a/b/x"},
		{"allow wins a tie", all + "Disallow: /a\nAllow: /a", "/a", ""},
		{"patterns", all + "Disallow: /*.php$\nDisallow: /*?sort=", "/a.php?x /a.phps /a?x", "/a/b.php /a?sort=up"},
		{"escapes", all + "Disallow: /%7ea\nDisallow: /ツ\nDisallow: /x%2fy\nDisallow: /s%2A", "/x/y /sa",
			"/~a /%E3%83%84 /x%2Fy /s*"},
		{"our group alone", all + "Disallow: /\n\nUser-agent: Page-Scanner/1.0\nDisallow: /a", "/b", "/a"},
		{"our empty group", all + "Disallow: /\nUser-agent: page-scanner\nDisallow:", "/a", ""},
		{"groups merge", all + "Disallow: /a\nUser-agent: x\nDisallow: /b\nUser-agent: y\n\n" + all + "Disallow: /c",
			"/b", "/a /c"},
		{"other lines part no group", "User-agent: *\nSitemap: /s\nUser-agent: x\nDisallow: /a", "/b", "/a"},
		{"no group", "Disallow: /a", "/a", ""},
		{"as people save it", "\ufeffUSER-AGENT : * # all\r\n\r\ndisallow:/a # no\rDisallow: /b\n# caf\xe9", "/c",
			"/a /b"},
		{"late rule", all + strings.Repeat("# filler\n", 55000) + "Disallow: /a", "/b", "/a"},
	} {
		rules := parseRobots([]byte(c.file))
		for want, paths := range map[bool]string{true: c.allowed, false: c.disallowed} {
			for path := range strings.FieldsSeq(paths) {
				if rules.allows(parseAddress("https://site.test"+path)) != want {
					t.Errorf("%s: allows(%s) is not %t", c.name, path, want)
				}
			}
		}
	}
}

func TestRobotsMatchAgreesWithRegexp(t *testing.T) {
	random := rand.New(rand.NewSource(1))
	text := func(alphabet string) (s string) {
		for range random.Intn(7) {
			s += string(alphabet[random.Intn(len(alphabet))])
		}
		return s
	}
	for range 3000 {
		pattern, path := text("ab*")+[]string{"", "$"}[random.Intn(2)], text("ab")
		want := regexp.MustCompile("^" + strings.ReplaceAll(pattern, "*", ".*")).MatchString(path)
		if robotsMatch(pattern, path) != want {
			t.Fatalf("%q on %q is not %t", pattern, path, want)
		}
	}
}

func FuzzRobots(f *testing.F) {
	f.Add("User-agent: *\nDisallow: /a*%2f$", "/a%2F")
	f.Fuzz(func(t *testing.T, file, path string) {
		address := parseAddress("https://site.test/" + path)
		rules := parseRobots([]byte(file))
		rules.allows(address)
		for i := range rules {
			rules[i].allow = true
		}
		if !rules.allows(address) {
			t.Error("rules that only allow have disallowed")
		}
	})
}
