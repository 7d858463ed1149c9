package main

import (
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"unicode/utf8"
)

// inHome gives a home folder with the working directory "work" in it.
func inHome(t *testing.T) (home, work string) {
	home = realPath(t.TempDir())
	work = filepath.Join(home, "work")
	if err := os.Mkdir(work, 0o777); err != nil {
		t.Fatal(err)
	}
	t.Setenv("HOME", home)
	t.Chdir(work)
	return home, work
}

func TestPathRules(t *testing.T) {
	home, work := inHome(t)
	_ = os.Mkdir(filepath.Join(home, ".ssh"), 0o700)
	_ = os.Symlink(filepath.Join(home, ".ssh"), "link")
	agent, rooted := pathRules{agent: true}, pathRules{agent: true, root: work}
	for _, test := range []struct {
		rules   pathRules
		path    string
		allowed bool
	}{
		{agent, "new/a.pdf", true}, {agent, "~/a.pdf", true}, {pathRules{}, "~/.ssh/CLAUDE.md", true},
		{agent, "~/.ssh/a.pdf", false}, {agent, ".git/hooks/a", false}, {agent, "link/a.pdf", false},
		{agent, "docs/Agents.MD", false}, {agent, "CLAUDE.local.md", false},
		{rooted, "a/b.pdf", true}, {rooted, "../a.pdf", false}, {rooted, "link/a.pdf", false}, {rooted, work + "2/a.pdf", false},
	} {
		if _, err := test.rules.resolve(test.path, true); (err == nil) != test.allowed || err != nil && !isKind(err, errDenied) {
			t.Errorf("%+v: %v", test, err)
		}
	}
	t.Chdir("/")
	if resolved, _ := agent.resolve("", true); resolved.Path != filepath.Join(home, "Downloads") {
		t.Errorf("from / the default is %s", resolved.Path)
	}
}

func TestUploadRules(t *testing.T) {
	home, _ := inHome(t)
	for _, name := range []string{"a.txt", ".env", "../b.txt"} {
		_ = os.WriteFile(name, []byte("x"), 0o600)
	}
	_ = os.Symlink("../b.txt", "link.txt")
	for path, allowed := range map[string]bool{"a.txt": true, ".env": false, "../b.txt": false, "link.txt": false} {
		if _, err := (pathRules{agent: true}).readUpload(path); (err == nil) != allowed {
			t.Errorf("%s: %v", path, err)
		}
	}
	t.Chdir(home)
	if _, err := (pathRules{agent: true}).readUpload("b.txt"); err == nil {
		t.Error("the home folder counted as a working directory")
	}
	if _, err := (pathRules{agent: true, uploadDirs: []string{home}}).readUpload("b.txt"); err != nil {
		t.Error(err)
	}
}

func TestPlacingIsAllOrNothingAndReplacesOnlyOurs(t *testing.T) {
	_, work := inHome(t)
	place := func(stem string, replace bool, markdown spooled) ([]string, error) {
		files := []placedFile{{Suffix: ".pdf", Spool: "pdf"}, {Suffix: ".md", Spool: markdown}}
		return pathRules{}.place(placement{Dir: work, Stem: stem, Replace: replace, Files: files}, func(s spooled, w io.Writer) error {
			if _, _ = io.WriteString(w, string(s)); s == "full" {
				return syscall.ENOSPC
			}
			return nil
		})
	}
	_ = os.WriteFile("a.md", []byte("my notes"), 0o600)
	if _, err := place("a", true, "text"); !isKind(err, errWrite) {
		t.Errorf("replacing notes: %v", err)
	}
	if _, err := place("b", false, "full"); !strings.Contains(describeOutcome(nil, err), "Free some space") {
		t.Errorf("a full disk: %v", err)
	}
	if _, err := place("../b", false, "text"); !isKind(err, errBadArgument) {
		t.Errorf("leaving the folder: %v", err)
	}
	ours := spooled(frontMatter{Title: "T", Source: "http://a.test", Captured: "2026-01-01T00:00:00Z"}.String())
	_, _ = place("a", false, ours)
	if _, err := place("a-2", true, "again"); err != nil {
		t.Error(err)
	}
	var found []string
	entries, _ := os.ReadDir(work)
	for _, entry := range entries {
		data, _ := os.ReadFile(entry.Name())
		found = append(found, entry.Name()+"="+string(data))
	}
	if want := []string{"a-2.md=again", "a-2.pdf=pdf", "a.md=my notes"}; !slices.Equal(found, want) {
		t.Errorf("the folder holds %v", found)
	}
}

func TestSafeName(t *testing.T) {
	for title, want := range map[string]string{"../../etc/passwd": "etc-passwd", "CON": "page-CON", "lpt1.txt": "page-lpt1.txt",
		"Python 3.11: 組み込み?": "Python-3.11-組み込み", "Claude": "page-Claude", ".hidden. ": "hidden", "\u202egpj.exe": "gpj.exe"} {
		if got := safeName(title); got != want {
			t.Errorf("%q gave %q, want %q", title, got, want)
		}
	}
	random, letters := rand.New(rand.NewPCG(3, 4)), []rune("a語𠀀./\\:*?\"<>| \x00\n-")
	for range 2000 {
		title := make([]rune, random.IntN(300))
		for i := range title {
			title[i] = letters[random.IntN(len(letters))]
		}
		name := safeName(string(title))
		if len(name) > 100 || !utf8.ValidString(name) || strings.ContainsAny(name, "/\\:*?\"<>| \x00\n") || strings.Trim(name, ".-") != name {
			t.Fatalf("%q gave %q", string(title), name)
		}
	}
}

func TestTextAsPeopleSaveIt(t *testing.T) {
	for _, saved := range []string{"a\né\n", "\ufeffa\r\né\r\n", "a\ré\r", "\xff\xfea\x00\r\x00\n\x00\xe9\x00\n\x00", "\x00a\x00\n\x00\xe9\x00\n"} {
		if got, err := decodeText([]byte(saved)); got != "a\né\n" {
			t.Errorf("%q gave %q, %v", saved, got, err)
		}
	}
	if _, err := decodeText([]byte("caf\xe9")); err == nil {
		t.Error("a legacy encoding passed as UTF-8")
	}
}
