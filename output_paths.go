// The path rules: where a client lets tools read and write, and how finished output gets its final name.

package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const uploadLimit = 100 << 20

// pathRules are one client's rules. They run in the client, the only process that touches the user's files.
type pathRules struct {
	agent      bool     // paths come from a model, not from the person
	root       string   // --output-root
	uploadDirs []string // --allow-upload
}

func userHome() string {
	home, _ := os.UserHomeDir()
	return home
}

func expandHome(path string) string {
	if path == "~" || strings.HasPrefix(filepath.ToSlash(path), "~/") {
		return filepath.Join(userHome(), path[1:])
	}
	return path
}

// realPath follows the symbolic links in as much of an absolute path as exists.
func realPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(realPath(parent), filepath.Base(path))
	}
	return path
}

// pathBelow gives the part of path under dir, if it is under it.
func pathBelow(dir, path string) (string, bool) {
	rest, err := filepath.Rel(dir, path)
	return rest, dir != "" && err == nil && filepath.IsLocal(rest)
}

func hasDotPart(relative string) bool {
	return relative != "." && strings.Contains("/"+filepath.ToSlash(relative), "/.")
}

// canWriteIn tries the nearest folder that exists.
func canWriteIn(dir string) error {
	for {
		if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) || dir == filepath.Dir(dir) {
			break
		}
		dir = filepath.Dir(dir)
	}
	probe, err := os.CreateTemp(dir, ".page-scanner-*.tmp")
	if err != nil {
		return err
	}
	_ = probe.Close()
	return os.Remove(probe.Name())
}

// baseDir is where relative paths start, and where output goes by default.
func (r pathRules) baseDir(write bool) string {
	if r.root != "" {
		return r.root
	}
	dir, err := os.Getwd()
	if err != nil || dir == filepath.Dir(dir) && (write || r.agent) || write && canWriteIn(dir) != nil {
		return expandHome("~/Downloads")
	}
	return dir
}

// resolvedPath is a path that the rules allow.
type resolvedPath struct {
	Path   string
	Exists bool
	IsDir  bool // it is a folder, or was written with a slash at its end
}

// resolve makes a path absolute and checks it; an empty one is the default folder. A place to write is tried.
func (r pathRules) resolve(given string, write bool) (resolvedPath, error) {
	path := filepath.Clean(expandHome(given))
	if dir, err := os.Getwd(); !filepath.IsAbs(path) && given != "" && !r.agent && err == nil {
		path = filepath.Join(dir, path)
	} else if !filepath.IsAbs(path) {
		path = filepath.Join(r.baseDir(write), path)
	}
	if err := r.allow(path, write); err != nil {
		return resolvedPath{}, err
	}
	info, err := os.Stat(path)
	resolved := resolvedPath{path, err == nil, err == nil && info.IsDir() || strings.HasSuffix(filepath.ToSlash(given), "/")}
	if write {
		if resolved.Exists && !info.IsDir() {
			path = filepath.Dir(path)
		}
		if err := canWriteIn(path); err != nil {
			return resolved, writeFailure(resolved.Path, err)
		}
	}
	return resolved, nil
}

func (r pathRules) allow(path string, write bool) error {
	target := realPath(path)
	if _, inside := pathBelow(realPath(r.root), target); r.root != "" && !inside {
		return fail(errDenied, "%s is outside the output root, %s.", path, r.root).hint("Give a path inside it.")
	}
	if !write || !r.agent {
		return nil
	}
	if isInstructionFile(filepath.Base(path)) {
		return fail(errDenied, "Agents read %s as instructions, so page text is not written there.", filepath.Base(path)).
			hint("Choose another name.")
	}
	// The person chose the root or the working directory, so a dot above that is theirs.
	cwd, _ := os.Getwd()
	if cwd == filepath.Dir(cwd) {
		cwd = ""
	}
	for _, dir := range []string{r.root, cwd, userHome()} {
		if rest, inside := pathBelow(realPath(dir), target); dir != "" && inside {
			if hasDotPart(rest) {
				return fail(errDenied, "%s is hidden, or in a hidden folder, where settings live.", path).
					hint("Choose a path with no part that starts with a dot.")
			}
			break
		}
	}
	return nil
}

// tempDir gives the private folder for long output and screenshots, cleared of our files that are over a day old.
func (r pathRules) tempDir() (string, error) {
	dir := os.Getenv("CHROME_MCP_TMPDIR")
	if _, inside := pathBelow(realPath(r.root), realPath(dir)); r.root != "" && !inside {
		dir = filepath.Join(r.root, "chrome-mcp")
	}
	var err error
	if dir != "" {
		dir, _ = filepath.Abs(expandHome(dir))
		err = os.MkdirAll(dir, 0o700)
	} else {
		// The temporary folder may be shared: where another user has the name, take one of our own.
		for _, name := range []string{"chrome-mcp", fmt.Sprint("chrome-mcp-", os.Getuid())} {
			dir = filepath.Join(os.TempDir(), name)
			if err = makePrivateDir(dir); err == nil {
				break
			}
		}
	}
	if err != nil {
		return "", asFailure(writeFailure(dir, err)).hint("Set CHROME_MCP_TMPDIR to a folder of your own.")
	}
	clearOldTempFiles(dir)
	return dir, r.allow(dir, false)
}

func makePrivateDir(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if info, err := os.Lstat(dir); err != nil || !info.IsDir() {
		return errors.New("it is a link")
	}
	return restrictToOwner(dir)
}

// tempPrefix marks our files in the temporary folder, which the person may have pointed at one with others.
const tempPrefix = "ps-"

func clearOldTempFiles(dir string) {
	stamp := filepath.Join(dir, ".cleared")
	if info, err := os.Stat(stamp); err == nil && time.Since(info.ModTime()) < time.Hour {
		return
	}
	_ = os.WriteFile(stamp, nil, 0o600)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		var id int
		var extension string
		_, notOurs := fmt.Sscanf(entry.Name(), tempPrefix+"%x.%s", &id, &extension)
		if info, err := entry.Info(); err == nil && notOurs == nil && time.Since(info.ModTime()) > 24*time.Hour {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}

// placement asks for finished files to be given their final names: Dir/Stem plus each file's suffix.
type placement struct {
	Dir   string
	Stem  string // may hold slashes, but cannot leave Dir; with none, each suffix is a whole name
	Files []placedFile
	// Replace says that the name was given, not suggested. A suggested one gets a number if it is taken.
	Replace bool
	// Temporary puts the files in the private temporary folder under a fresh name, whatever Dir and Stem say.
	Temporary bool
}

type placedFile struct {
	Suffix string
	Spool  spooled
	// Marks must all be in the head of a file for it to be replaced. A .md with none needs our front matter.
	Marks []string
}

// spooled names a finished file that waits in the spool.
type spooled string

// place writes all of a placement's files or none, and gives their paths in order.
func (r pathRules) place(p placement, content func(spooled, io.Writer) error) (paths []string, err error) {
	mode := fs.FileMode(0o666)
	if p.Temporary {
		if p.Dir, err = r.tempDir(); err != nil {
			return nil, err
		}
		p.Stem, p.Replace, mode, r.agent = tempPrefix+randomHex(3), false, 0o600, false
	}
	var staged []string
	defer func() {
		for _, path := range staged {
			_ = os.Remove(path)
		}
	}()
	for _, file := range p.Files {
		path := filepath.Join(p.Dir, p.Stem+file.Suffix)
		if !filepath.IsLocal(p.Stem + file.Suffix) {
			return nil, fail(errBadArgument, "The name %q leaves the output folder.", p.Stem+file.Suffix).
				hint("Give a name inside it.")
		}
		if err := r.allow(path, true); err != nil {
			return nil, err
		}
		if err := file.mayReplace(path); p.Replace && err != nil {
			return nil, err
		}
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return nil, writeFailure(path, err)
		}
		temporary, err := writeBeside(path, mode, func(w io.Writer) error { return content(file.Spool, w) })
		if err != nil {
			return nil, err
		}
		staged, paths = append(staged, temporary), append(paths, path)
	}
	if p.Replace {
		for i, path := range paths {
			if err := os.Rename(staged[i], path); err != nil {
				return nil, writeFailure(path, err)
			}
		}
		return paths, nil
	}
	for n := 2; ; n++ {
		if err := linkAll(staged, paths); !errors.Is(err, fs.ErrExist) {
			if err != nil {
				return nil, writeFailure(paths[0], err)
			}
			return paths, nil
		}
		for i, file := range p.Files {
			paths[i] = filepath.Join(p.Dir, fmt.Sprint(p.Stem, "-", n, file.Suffix))
		}
	}
}

// linkAll gives staged files names that must all be free.
func linkAll(staged, paths []string) error {
	for _, path := range paths {
		if _, err := os.Lstat(path); err == nil {
			return fs.ErrExist
		}
	}
	for i, path := range paths {
		err := os.Link(staged[i], path)
		if err != nil && !errors.Is(err, fs.ErrExist) {
			err = os.Rename(staged[i], path) // a file system without hard links
		}
		if err != nil {
			for _, made := range paths[:i] {
				_ = os.Remove(made)
			}
			return err
		}
	}
	return nil
}

func (f placedFile) mayReplace(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return nil
	}
	if !info.Mode().IsRegular() {
		return fail(errWrite, "%s is not a plain file.", path).hint("Choose another name.")
	}
	marks := f.Marks
	if marks == nil && strings.EqualFold(filepath.Ext(path), ".md") {
		marks = []string{"---", "\nsource:", "\ncaptured:"}
	}
	if marks == nil {
		return nil
	}
	head := make([]byte, 64<<10)
	if file, err := os.Open(path); err == nil {
		_, _ = io.ReadFull(file, head)
		_ = file.Close()
	}
	text := strings.ReplaceAll(string(head), "\x00", "") // the marks are ASCII, so this also reads UTF-16
	if slices.ContainsFunc(marks, func(mark string) bool { return !strings.Contains(text, mark) }) {
		return fail(errWrite, "%s is not a file that page-scanner wrote, so it is not replaced.", path).
			hint("Choose another name, or move that file.")
	}
	return nil
}

// upload is a file of the user's on its way into a page.
type upload struct {
	Name string `json:"name"`
	Data []byte `json:"data"`
}

func (r pathRules) readUpload(given string) (upload, error) {
	path, _ := filepath.Abs(expandHome(given))
	if r.agent && !r.mayUpload(realPath(path)) {
		return upload{}, fail(errDenied, "%s may not be uploaded: it is hidden, or outside the allowed folders.", path).
			hint("Put it in the working directory, or start the server with --allow-upload DIR.")
	}
	info, err := os.Stat(path)
	if err == nil && !info.Mode().IsRegular() {
		err = errors.New("it is not a plain file")
	}
	if err == nil && info.Size() > uploadLimit {
		return upload{}, fail(errTooLarge, "%s is over the upload limit of 100 MiB.", path).hint("Upload it by hand.")
	}
	var data []byte
	if err == nil {
		data, err = os.ReadFile(path)
	}
	if err != nil {
		return upload{}, fail(errRead, "Cannot read %s: %v.", path, osCause(err)).hint("Check the path.")
	}
	return upload{filepath.Base(path), data}, nil
}

func (r pathRules) mayUpload(path string) bool {
	dirs := r.uploadDirs
	if cwd, err := os.Getwd(); err == nil && r.allow(path, false) == nil {
		if _, holdsHome := pathBelow(realPath(cwd), realPath(userHome())); !holdsHome && cwd != filepath.Dir(cwd) {
			dirs = append([]string{cwd}, dirs...)
		}
	}
	return slices.ContainsFunc(dirs, func(dir string) bool {
		rest, inside := pathBelow(realPath(dir), path)
		return inside && !hasDotPart(rest)
	})
}
