package main

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"
)

// emptyHome gives a person whose home, with a space and a non-ASCII letter in its path, holds nothing.
func emptyHome(t *testing.T) string {
	home := filepath.Join(realPath(t.TempDir()), "Zoë's home")
	t.Setenv("HOME", home)
	for _, name := range []string{"PAGE_SCANNER_HOME", "XDG_CONFIG_HOME", "LOCALAPPDATA", "WSL_DISTRO_NAME"} {
		t.Setenv(name, "")
	}
	return home
}

func putFile(t *testing.T, path string, data []byte) {
	if err := installFile(path, data); err != nil {
		t.Fatal(err)
	}
}

func utf16File(text string) []byte {
	data, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune(text)))
	return data
}

func TestReleasedConfigOpensWholeHoweverItIsSaved(t *testing.T) {
	emptyHome(t)
	released, _ := os.ReadFile("testdata/released/config-1.json")
	text := string(released)
	want := config{Version: 1, Port: 47616, Token: strings.Repeat("not-a-real-token-", 3) + "not-a-real-00", Paired: true, FixedPort: true, Connected: true}
	for name, data := range map[string][]byte{
		"as released":  released,
		"BOM and CRLF": []byte("\ufeff" + strings.ReplaceAll(text, "\n", "\r\n\r\n")),
		"UTF-16":       utf16File("\ufeff" + text),
		"letter case":  []byte(strings.NewReplacer(`"token"`, `"Token"`, `"paired"`, `"PAIRED"`).Replace(text)),
		"padded token": []byte(strings.Replace(text, `-00"`, `-00 "`, 1)),
	} {
		putFile(t, homePath("config.json"), data)
		if got, err := readConfig(); got != want {
			t.Errorf("%s: %+v, %v", name, got, err)
		}
		_, err := updateConfig(t.Context(), func(*config) {})
		if written, _ := os.ReadFile(homePath("config.json")); !bytes.Equal(written, released) {
			t.Errorf("%s is written back as %s (%v)", name, written, err)
		}
	}
}

func TestConfigKeepsKeysOfALaterRelease(t *testing.T) {
	emptyHome(t)
	putFile(t, homePath("config.json"), []byte(`{"version":1,"port":1,"token":"0123456789abcdef","paired":true,"later":12345678901234567890}`))
	_, err := updateConfig(t.Context(), func(cfg *config) { cfg.Paired = false })
	if data, _ := os.ReadFile(homePath("config.json")); !bytes.Contains(data, []byte(`"later": 12345678901234567890`)) || bytes.Contains(data, []byte("paired")) {
		t.Errorf("%s (%v)", data, err)
	}
}
