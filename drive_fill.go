// The fill tool: giving any control a value through real input, and reading it back.

package main

import (
	"cmp"
	"context"
	"encoding/json"
	"mime"
	"path/filepath"
	"strings"
	"unicode/utf8"
)

type fillArgs struct {
	Selector string `json:"selector" arg:"required,positional" help:"as for click; a label or a wrapper stands for its control"`
	Value    string `json:"value" arg:"required,positional" help:"text; an option; true or false; 2030-01-31; a path; a JSON list for several options or files"`
}

// values gives the options or paths in a value: a JSON list, or else the parts between separators.
func (args *fillArgs) values(separator string) (list []string) {
	if json.Unmarshal([]byte(args.Value), &list) != nil {
		list = strings.Split(args.Value, separator)
	}
	if args.Value == "" {
		return []string{}
	}
	return list
}

// fillOutcome is the answer of act.filled.
type fillOutcome struct {
	Holds, Reformatted bool
	About, Value       string
}

func driveFill(c *call, args *fillArgs) (any, error) {
	return c.act(tabNeed{}, func(ctx context.Context, t *drivenTab, reply *actionReply) error {
		var control foundElement
		var plan struct{ Needs, Ref string }
		err := t.untilActionable(ctx, args.Selector, func(int) error {
			found, err := findMatches(ctx, t.top(), args.Selector, 5)
			if found.radios {
				found.count = min(found.count, 1) // the value says which
			}
			if err == nil {
				control, err = found.one(args.Selector)
			}
			if err != nil {
				return err
			}
			err = runCounted(ctx, control.frame, "act.fill", &plan, control.ref, args.values(","), args.Value)
			t.acted = isKind(err, errDialog) // from a listener for the change
			return err
		})
		if err != nil {
			return err
		}
		control.ref = plan.Ref
		var outcome fillOutcome
		readBack := func(err error) error {
			if err != nil {
				return err
			}
			return t.runAfterInput(ctx, control.frame, "act.filled", &outcome, args.Value)
		}
		err = readBack(t.enter(ctx, c, plan.Needs, control, args))
		if err == nil && !outcome.Holds && plan.Needs == "text" && utf8.RuneCountInString(args.Value) <= 200 {
			err = readBack(t.typeKeys(ctx, args.Value)) // masks and code boxes may listen to keys alone
		}
		if err == nil && !outcome.Holds {
			return fail(errNotActionable, "%s did not take the value: it now holds %q.", outcome.About, outcome.Value).
				hint("The page limits or rewrites what goes there. Try the form that it expects.")
		}
		if outcome.Reformatted {
			reply.Value = &outcome.Value
		}
		return err
	})
}

// enter gives a control the input that act.fill asked for.
func (t *drivenTab) enter(ctx context.Context, c *call, needs string, control foundElement, args *fillArgs) error {
	switch t.acted = true; needs {
	case "click":
		return t.click(ctx, control)
	case "keys":
		return cmp.Or(t.typeChord(ctx, "Control+a"), t.insertText(ctx, args.Value))
	case "text":
		return t.insertText(ctx, args.Value)
	case "list", "option":
		return t.chooseOption(ctx, control, args.Value, needs == "list")
	case "files", "chooser":
		return t.chooseFiles(ctx, c, control, args, needs == "chooser")
	}
	return nil
}

// insertText replaces the selection. The key release after it is for pages that filter as one types.
func (t *drivenTab) insertText(ctx context.Context, text string) error {
	if text == "" {
		return t.typeChord(ctx, "Backspace")
	}
	if err := t.call(ctx, "Input.insertText", object{"text": text}, nil); err != nil {
		return err
	}
	return t.sendKeys(ctx, []keyEvent{{Type: "keyUp", Key: "Unidentified"}})
}

func (t *drivenTab) typeKeys(ctx context.Context, text string) error {
	err := cmp.Or(t.typeChord(ctx, "Control+a"), t.typeChord(ctx, "Backspace"))
	for _, r := range text {
		if err == nil {
			err = t.typeChord(ctx, string(r))
		}
	}
	return err
}

// chooseOption picks from a list that the page draws itself.
func (t *drivenTab) chooseOption(ctx context.Context, control foundElement, value string, closed bool) error {
	if closed {
		if err := t.click(ctx, control); err != nil {
			return err
		}
	}
	var option struct{ Ref string }
	t.acted = false
	err := t.untilActionable(ctx, "", func(int) error { return runCounted(ctx, control.frame, "act.option", &option, value) })
	if err != nil {
		_ = t.typeChord(ctx, "Escape")
		return err
	}
	return t.click(ctx, foundElement{frame: control.frame, ref: option.Ref})
}

// chooseFiles hands files to an input, or to the one that a button opens a file dialog for.
func (t *drivenTab) chooseFiles(ctx context.Context, c *call, input foundElement, args *fillArgs, button bool) error {
	notFillable := fail(errNotActionable, "%s is not a control that takes a value.", shorten(args.Selector, 200)).
		hint("Fill a field, a list, a checkbox or an editor; for an upload button give the path of a file. Otherwise use click.")
	files := []object{}
	for _, path := range args.values("\n") {
		file, err := c.upload(path)
		if button && err != nil && (isKind(err, errRead) || filepath.Base(path) == path) {
			return notFillable
		} else if err != nil {
			return err
		}
		mediaType, _, _ := strings.Cut(mime.TypeByExtension(filepath.Ext(file.Name)), ";")
		files = append(files, object{"name": file.Name, "type": mediaType, "data": file.Data})
	}
	if button {
		if len(files) == 0 {
			return notFillable
		}
		err := t.click(ctx, input)
		var chooser *fileChooser
		if err == nil {
			t.await(ctx, followStartTime, func() bool { chooser, t.chooser = t.chooser, nil; return chooser != nil })
			if chooser == nil {
				return fail(errNotActionable, "%s was clicked, but asked for no file.", shorten(args.Selector, 200)).
					hint("Fill the page's input[type=file] instead.")
			}
			input, err = t.chooserInput(ctx, chooser)
		}
		if err != nil {
			return err
		}
	}
	t.acted = false // so that a refusal of the data is not taken for a navigation
	err := input.frame.run(ctx, "act.setFiles", nil, input.ref, files)
	t.acted = !isKind(err, errProtocol)
	return err
}
