// Writing files whole or not at all, under names that are safe on every system.

package main

import (
	"crypto/rand"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"unicode"
)

// osCause is an error of the system without the operation and the path, which our message already gives.
func osCause(err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	return err
}

func writeFailure(path string, err error) error {
	if _, ours := errors.AsType[*failure](err); ours {
		return err
	}
	advice := "Choose a place that you can write to."
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		advice = "Free some space, or choose another disk."
	}
	return fail(errWrite, "Cannot write %s: %v.", path, osCause(err)).hint("%s", advice)
}

// writeBeside writes a hidden file in the folder of path, for the caller to rename.
func writeBeside(path string, mode fs.FileMode, write func(io.Writer) error) (string, error) {
	temporary := filepath.Join(filepath.Dir(path), ".page-scanner-"+randomHex(6)+".tmp")
	file, err := os.OpenFile(temporary, os.O_CREATE|os.O_EXCL|os.O_WRONLY, mode)
	if err != nil {
		return "", writeFailure(path, err)
	}
	err = write(file)
	if closeErr := file.Close(); err == nil {
		err = closeErr
	}
	if err != nil {
		_ = os.Remove(temporary)
		return "", writeFailure(path, err)
	}
	return temporary, nil
}

// writeAtomic replaces a file with what write produces, or leaves it as it was.
func writeAtomic(path string, mode fs.FileMode, write func(io.Writer) error) error {
	temporary, err := writeBeside(path, mode, write)
	if err != nil {
		return err
	}
	if err := os.Rename(temporary, path); err != nil {
		_ = os.Remove(temporary)
		return writeFailure(path, err)
	}
	return nil
}

func writeFileAtomic(path string, data []byte, mode fs.FileMode) error {
	return writeAtomic(path, mode, writeBytes(data))
}

// writeBytes gives a function that writes data, for those who take one.
func writeBytes(data []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}
}

// safeName makes text from a page into part of a file name: letters and digits of any script, joined by dashes,
// in at most 100 bytes, and never a device of Windows or an agent's instruction file. It may be empty.
func safeName(text string) string {
	var name strings.Builder
	gap := ""
	for _, r := range text {
		switch {
		case unicode.IsLetter(r) || unicode.IsNumber(r) || r == '_' || unicode.IsMark(r) && gap == "" && name.Len() > 0:
			if name.Len() > 0 {
				name.WriteString(gap)
			}
			name.WriteRune(r)
			gap = ""
		case r == '.' && gap == "":
			gap = "."
		default:
			gap = "-"
		}
		if name.Len() > 95 {
			break
		}
	}
	stem, _, _ := strings.Cut(strings.ToLower(name.String()), ".")
	numbered := strings.TrimRightFunc(stem, unicode.IsNumber)
	if slices.Contains([]string{"con", "prn", "aux", "nul"}, stem) || isInstructionFile(name.String()+".md") ||
		numbered != stem && (numbered == "com" || numbered == "lpt") {
		return "page-" + name.String()
	}
	return name.String()
}

// isInstructionFile reports whether agents read a file of this name as orders.
func isInstructionFile(name string) bool {
	name = strings.TrimRight(strings.ToLower(name), ". ")
	stem, _, _ := strings.Cut(name, ".")
	stems := []string{"agents", "agent", "claude", "skill", "gemini", "qwen", "warp", "crush", "conventions", "copilot-instructions"}
	endings := []string{".instructions.md", ".prompt.md", ".agent.md", ".chatmode.md", ".mdc"}
	return strings.HasSuffix(name, ".md") && slices.Contains(stems, stem) ||
		slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(name, ending) })
}

// randomHex gives n random bytes in hexadecimal.
func randomHex(n int) string {
	data := make([]byte, n)
	_, _ = rand.Read(data) // never fails
	return hex.EncodeToString(data)
}
