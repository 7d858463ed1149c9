package main

import (
	"fmt"
	"math/rand"
	"slices"
	"strings"
	"testing"
)

func TestAddressListGivesBackWhatWasWritten(t *testing.T) {
	random := rand.New(rand.NewSource(1))
	pick := func(choices ...string) string { return choices[random.Intn(len(choices))] }
	for range 2000 {
		// Each form is a heading and a row.
		heading, row, _ := strings.Cut(pick("|%s", "URL|%s", "# my list|  %s\t", `|"%s"`, "|- %s", "|12. %s", "|<%s>",
			"|* [A page](%s)", "|%s # read later", "Name\tLink|A page\t%s", `name,url|"Rivers, lakes","%s"`,
			"sep=;\nAddress;Note|\"%s\";seen", "|%s,", "Weekly report\n\nURL|%s", "```|%s"), "|")
		var want []string
		text := heading + "\n"
		for range 1 + random.Intn(5) {
			address := pick("https://", "http://", "") + pick("a.test", "localhost:3000", "例.test") +
				pick("", "/", "/a,b", "/a;b=1", "/?q=a&url=b", "/#part", "/links", "/a_(b)")
			want = append(want, address)
			text += fmt.Sprintf(row, address) + pick("\n", "\n\n", "\n \n", "\n,,\n", "\n# a note\n")
		}
		if got := parseAddressList(text); !slices.Equal(got, want) {
			t.Fatalf("%q gave %q", text, got)
		}
	}
}

func TestAddressListKeepsALineThatHoldsNoAddress(t *testing.T) {
	if got := parseAddressList("a.test\nnot an address\nb.test"); !slices.Equal(got, []string{"a.test", "not an address", "b.test"}) {
		t.Errorf("%q", got)
	}
}

func FuzzAddressList(f *testing.F) {
	f.Add("name;url\n- [a](https://a.test)\n\"b\";b.test # c\n")
	f.Fuzz(func(t *testing.T, text string) {
		addresses := parseAddressList(text)
		if len(addresses) > strings.Count(text, "\n")+1 {
			t.Fatalf("more addresses than lines: %q", addresses)
		}
		for _, address := range addresses {
			if address == "" || !strings.Contains(text, address) {
				t.Fatalf("%q is not in the list", address)
			}
		}
	})
}
