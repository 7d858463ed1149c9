package main

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
)

type sampleArgs struct {
	URL      string   `json:"url" arg:"required,positional"`
	MaxPages int      `json:"maxPages" range:"1,50" default:"10"`
	Format   string   `json:"format" enum:"pdf,png"`
	Hide     []string `json:"hide" enum:"ads,chat"`
	Redact   []string `json:"redact"`
	Whole    bool     `json:"whole"`
}

var sampleTool = tool{command: "sample", local: true, args: reflect.TypeFor[sampleArgs]()}

func TestArgumentsAreConvertedOrRefusedByName(t *testing.T) {
	for given, want := range map[string]string{
		`{"url":"a","format":null}`: `{"maxPages":10,"url":"a"}`,
		`{"url":12345678901234567890,"maxPages":"7","whole":"true","format":"PNG"}`: `{"format":"png","maxPages":7,"url":"12345678901234567890","whole":true}`,
		`{"url":"a","hide":"[\"ads\"]","redact":"[name=a], b"}`:                     `{"hide":["ads"],"maxPages":10,"redact":["[name=a], b"],"url":"a"}`,
		`{"url":"a","hide":"ads, chat"}`:                                            `"hide":["ads","chat"]`,
		`{}`:                                                                        "url is missing",
		`{"url":"a","max_pages":1}`:                                                 "Did you mean maxPages?",
		`{"url":"a","maxPages":51}`:                                                 "maxPages cannot be 51. Give a whole number from 1 to 50.",
		`{"url":"a","maxPages":1.5}`:                                                "cannot be 1.5",
		`{"url":"a","maxPages":"NaN"}`:                                              "cannot be",
		`{"url":"a","hide":["all"]}`:                                                "one of ads, chat",
		`{"url":{}}`:                                                                "Give text.",
	} {
		var args object
		if err := decodeNumbers([]byte(given), &args); err != nil {
			t.Fatal(err)
		}
		checked, err := checkArguments(sampleTool.parameters(true), args)
		if got := describeOutcome(checked, err); !strings.Contains(got, want) {
			t.Errorf("%s gave %s, want %s", given, got, want)
		}
	}
}

func describeOutcome(value any, err error) string {
	if err != nil {
		return asFailure(err).Message + " " + asFailure(err).Hint
	}
	data, _ := json.Marshal(value)
	return string(data)
}

func TestCommandLines(t *testing.T) {
	for line, want := range map[string]string{
		"--whole a --max-pages=3":         `{"maxPages":3,"url":"a","whole":true}`,
		"--hide none -- --a":              `{"hide":[],"url":"--a"}`,
		"-5 --hide all":                   `{"hide":["ads","chat"],"url":"-5"}`,
		"--redact a,b --redact c":         `{"redact":["a,b","c"]}`,
		"a --fromat pdf":                  "Did you mean --format?",
		"a --maxPages 2":                  "Did you mean --max-pages?",
		"a --format":                      "--format needs a value. Give one of pdf, png.",
		"a --format pdf --format png":     "--format is given 2 times.",
		"a b":                             `no use for "b"`,
		"a --max-pages 0 --browser other": "no flag --browser",
	} {
		args, _, err := sampleTool.parseWords(strings.Fields(line))
		if got := describeOutcome(args, err); !strings.Contains(got, want) {
			t.Errorf("%s gave %s, want %s", line, got, want)
		}
	}
	if _, err := findCommand("sacn"); !strings.Contains(describeOutcome(nil, err), "Did you mean scan?") {
		t.Error(describeOutcome(nil, err))
	}
}

func TestAddressesGetASchemeOrARefusal(t *testing.T) {
	c := &call{settings: settings{MCP: true}}
	for typed, want := range map[string]string{
		" example.com/a?b=c:1 ": "https://example.com/a?b=c:1",
		"localhost:3000":        "http://localhost:3000",
		"app.test/x":            "http://app.test/x",
		"[::1]:8080/a":          "http://[::1]:8080/a",
		"example.com:8443":      "https://example.com:8443",
		"HTTP://a.test/100%":    "HTTP://a.test/100%",
		"ABOUT:BLANK":           "about:blank",
		"javascript:alert(1)":   "does not open",
		"java\nscript:1":        "not an address",
		"chrome://settings":     "does not open",
		"view-source:file:///a": "does not open",
		"data:text/html,a":      "does not open",
		"file:///etc/hosts":     "--allow-file",
		"/etc/hosts":            "--allow-file",
		"two words":             "not an address",
		"":                      "not an address",
	} {
		if got := describeOutcome(c.address(typed)); !strings.Contains(got, want) {
			t.Errorf("%q gave %s, want %s", typed, got, want)
		}
	}
}
