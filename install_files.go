// What install keeps in the home: the extension's folder, the helper, and a record of both.

package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"
)

const (
	installRecordName = "install.json"
	// extensionID follows from the key in extension/manifest.json.
	extensionID = "jpnklmnakemlpfkjgkmpbbfehkhlcplp"
)

// installRecord is install.json.
type installRecord struct {
	Build        string             `json:"build"` // the version and a digest of the extension's files
	Folder       string             `json:"folder"`
	ExtensionIDs []string           `json:"extensionIds"`
	Browsers     []installedBrowser `json:"browsers"`
}

// readInstallRecord gives a zero record when install has not run; install also repairs a damaged one.
func readInstallRecord() (record installRecord) {
	if readJSONFile(homePath(installRecordName), &record) != nil {
		return installRecord{}
	}
	return record
}

func installJSON(path string, value any) error {
	data, _ := json.MarshalIndent(value, "", "  ")
	return installFile(path, append(data, '\n'))
}

// installFile writes a file unless it is already so.
func installFile(path string, data []byte) error {
	if old, err := os.ReadFile(path); err == nil && bytes.Equal(old, data) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return writeFailure(path, err)
	}
	return writeFileAtomic(path, data, 0o644)
}

func helperPath() string {
	return homePath("bin", "page-scanner"+map[bool]string{true: ".exe"}[runtime.GOOS == "windows"])
}

// extensionContents gives the embedded extension's files by their paths.
func extensionContents() map[string][]byte {
	files := map[string][]byte{}
	_ = fs.WalkDir(extensionFiles, "extension", func(path string, entry fs.DirEntry, _ error) error {
		if !entry.IsDir() {
			files[strings.TrimPrefix(path, "extension/")], _ = extensionFiles.ReadFile(path)
		}
		return nil
	})
	return files
}

// extensionBuild names this binary's extension, so that a running one can tell whether it is out of date.
func extensionBuild() string {
	files, digest := extensionContents(), sha256.New()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		_, _ = fmt.Fprintf(digest, "%s %d %s", name, len(files[name]), files[name])
	}
	return fmt.Sprintf("%s+%x", version, digest.Sum(nil)[:4])
}

// write puts this binary's extension and helper in place, and then the record.
func (record *installRecord) write() error {
	record.Build = extensionBuild()
	files := extensionContents()
	files["manifest.json"] = bytes.Replace(files["manifest.json"], []byte(`"version":`),
		fmt.Appendf(nil, "\"version_name\": %q,\n  \"version\":", record.Build), 1)
	for name, data := range files {
		if err := installFile(filepath.Join(record.Folder, name), data); err != nil {
			return err
		}
	}
	if err := copyHelper(); err != nil {
		return err
	}
	return installJSON(homePath(installRecordName), record)
}

// copyHelper copies this binary to the home, where Chrome still finds it when a package manager moves the original.
func copyHelper() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if realPath(self) == realPath(helperPath()) {
		return nil
	}
	source, err := os.Open(self)
	if err != nil {
		return fail(errRead, "Cannot read %s: %v.", self, osCause(err)).hint("Make the binary readable.")
	}
	defer func() { _ = source.Close() }()
	if err := os.MkdirAll(homePath("bin"), 0o700); err != nil {
		return homeFailure(err)
	}
	if runtime.GOOS == "windows" { // a running program cannot be replaced there, but it can be renamed
		old, _ := filepath.Glob(homePath("bin", "*.old"))
		for _, path := range old {
			_ = os.Remove(path)
		}
		_ = os.Rename(helperPath(), homePath("bin", randomHex(4)+".old"))
	}
	return writeAtomic(helperPath(), 0o755, func(w io.Writer) error {
		_, err := io.Copy(w, source)
		return err
	})
}

// refreshInstall brings what an older binary installed up to date. The extension reloads when it next connects.
func refreshInstall(ctx context.Context) error {
	unlock, err := lockHome(ctx, "install.lock", time.Minute)
	if err != nil {
		return err
	}
	defer unlock()
	record := readInstallRecord()
	if record.Build == "" || versionNewer(record.Build, version) || record.Build == extensionBuild() {
		return nil
	}
	return record.write()
}
