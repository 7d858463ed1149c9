// The keyboard: names of keys and chords, as the events that a US keyboard sends.

package main

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// keyEvent holds the parameters of Input.dispatchKeyEvent.
type keyEvent struct {
	Type      string   `json:"type"`
	Key       string   `json:"key"`
	Code      string   `json:"code,omitempty"`
	KeyCode   int      `json:"windowsVirtualKeyCode,omitempty"`
	Text      string   `json:"text,omitempty"`
	Modifiers int      `json:"modifiers,omitempty"`
	Commands  []string `json:"commands,omitempty"`
}

const (
	keyAlt = 1 << iota
	keyControl
	keyMeta
	keyShift
)

// keyNames lists the keys that have a name: key code, name, and other names that people use.
const keyNames = `8 Backspace,9 Tab,13 Enter Return,16 Shift,17 Control Ctrl ControlOrMeta,18 Alt Option,19 Pause,` +
	`20 CapsLock,27 Escape Esc,33 PageUp,34 PageDown,35 End,36 Home,37 ArrowLeft Left,38 ArrowUp Up,` +
	`39 ArrowRight Right,40 ArrowDown Down,45 Insert,46 Delete Del,91 Meta Cmd Command,93 ContextMenu`

// keySymbols lists the other keys: key code, code, and the characters without and with Shift.
const keySymbols = "186 Semicolon ;: 187 Equal =+ 188 Comma ,< 189 Minus -_ 190 Period .> 191 Slash /? " +
	"192 Backquote `~ 219 BracketLeft [{ 220 Backslash \\| 221 BracketRight ]} 222 Quote '\" " +
	"48 Digit0 0) 49 Digit1 1! 50 Digit2 2@ 51 Digit3 3# 52 Digit4 4$ 53 Digit5 5% 54 Digit6 6^ 55 Digit7 7& " +
	"56 Digit8 8* 57 Digit9 9("

// keyNamed finds a key by its name, its code or the character that it types.
func keyNamed(name string, shift bool) (keyEvent, bool) {
	for entry := range strings.SplitSeq(keyNames, ",") {
		words := strings.Fields(entry)
		for _, word := range words[1:] {
			if strings.EqualFold(word, name) {
				code, _ := strconv.Atoi(words[0])
				key := keyEvent{Key: words[1], Code: words[1], KeyCode: code}
				if keyModifier(key.Key) != 0 {
					key.Code += "Left"
				} else if key.Key == "Enter" {
					key.Text = "\r"
				}
				return key, true
			}
		}
	}
	for words := strings.Fields(keySymbols); len(words) > 0; words = words[3:] {
		plain, shifted := words[2][:1], words[2][1:]
		if name == plain || name == shifted || strings.EqualFold(name, words[1]) {
			code, _ := strconv.Atoi(words[0])
			if shift || name == shifted {
				return keyEvent{Key: shifted, Text: shifted, Code: words[1], KeyCode: code, Modifiers: keyShift}, true
			}
			return keyEvent{Key: plain, Text: plain, Code: words[1], KeyCode: code}, true
		}
	}
	for n := 1; n <= 24; n++ {
		if f := fmt.Sprint("F", n); strings.EqualFold(name, f) {
			return keyEvent{Key: f, Code: f, KeyCode: 111 + n}, true
		}
	}
	if name == " " || strings.EqualFold(name, "Space") {
		return keyEvent{Key: " ", Text: " ", Code: "Space", KeyCode: 32}, true
	}
	if len(name) == 4 && name >= "KeyA" && name <= "KeyZ" {
		name = strings.ToLower(name[3:])
	}
	r, size := utf8.DecodeRuneInString(name)
	if size != len(name) || r == utf8.RuneError || !unicode.IsGraphic(r) {
		return keyEvent{}, false
	}
	if shift {
		r = unicode.ToUpper(r)
	}
	key := keyEvent{Key: string(r), Text: string(r)}
	if upper := unicode.ToUpper(r); r < utf8.RuneSelf {
		key.Code, key.KeyCode = "Key"+string(upper), int(upper)
	}
	return key, true
}

func keyModifier(key string) int {
	return map[string]int{"Alt": keyAlt, "Control": keyControl, "Meta": keyMeta, "Shift": keyShift}[key]
}

// keyChord gives the events of pressing and releasing a key or a chord such as Control+Shift+z.
func keyChord(chord string) ([]keyEvent, error) {
	var events []keyEvent
	held := 0
	for rest, more := chord, true; more; {
		// The search starts after the first character, which may itself be the plus key.
		name, first := rest, min(1, len(rest))
		var tail string
		if tail, rest, more = strings.Cut(name[first:], "+"); more {
			name = name[:first] + tail
		}
		shortcut := held&(keyControl|keyMeta) != 0
		if shortcut && len(name) == 1 {
			name = strings.ToLower(name) // Control+A means the A key, with no Shift
		}
		key, ok := keyNamed(name, held&keyShift != 0)
		if !ok || more && keyModifier(key.Key) == 0 {
			return nil, fail(errBadArgument, "%q is not a key or a chord.", shorten(chord, 40)).
				hint("Use one character, a name (Enter, Tab, Escape, ArrowDown, F5) or a chord (Control+a). Type text with fill.")
		}
		held |= keyModifier(key.Key)
		key.Type, key.Modifiers = "keyDown", key.Modifiers|held
		if held&^keyShift != 0 || key.Text == "" {
			key.Type, key.Text = "rawKeyDown", ""
		}
		// On macOS the editing shortcuts belong to the menu bar, which these events do not pass through.
		commands := map[string]string{"a": "selectAll", "c": "copy", "v": "paste", "x": "cut", "z": "undo", "Z": "redo"}
		if command := commands[key.Key]; shortcut && held&keyAlt == 0 && command != "" {
			key.Commands = []string{command}
		}
		events = append(events, key)
	}
	for i := len(events) - 1; i >= 0; i-- {
		key := events[i]
		held &^= keyModifier(key.Key)
		events = append(events, keyEvent{Type: "keyUp", Key: key.Key, Code: key.Code, KeyCode: key.KeyCode, Modifiers: held})
	}
	return events, nil
}
