// The tools that connect the person's own browser: install, uninstall and pair.

package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"
)

func installTools() []tool {
	return []tool{
		newTool(tool{name: "install", local: true, set: setAll, show: showInstall, example: "--browser-dir ~/chrome-work",
			about: "Set up the extension that lends the person's signed-in Chrome. Gives the steps to tell them."}, install),
		newTool(tool{name: "uninstall", local: true,
			about: "Remove the helper, its manifests and the extension's folder. The own Chrome's profile stays."}, uninstall),
		newTool(tool{name: "pair", local: true, set: setAll, show: showPair, example: "--rotate",
			about: "Give a port and token for the extension, where install cannot work. The token enters the conversation."}, pair),
	}
}

type installArgs struct {
	ExtensionIDs []string `json:"extensionIds" flag:"extension-id" help:"another id that the extension has in chrome://extensions"`
	BrowserDirs  []string `json:"browserDirs" flag:"browser-dir" arg:"shell" about:"a user-data directory, in place of the browsers found"`
}

// browsers gives the browsers that the arguments name, or else those that are present.
func (args installArgs) browsers() (browsers []installedBrowser, err error) {
	for i, id := range args.ExtensionIDs {
		if args.ExtensionIDs[i] = strings.ToLower(strings.TrimSpace(id)); !isExtensionID(args.ExtensionIDs[i]) {
			return nil, fail(errBadArgument, "%q is not an extension's id.", shorten(id, 80)).
				hint("An id is 32 letters from a to p, as chrome://extensions shows it.")
		}
	}
	for _, dir := range args.BrowserDirs {
		dir, _ = filepath.Abs(expandHome(dir))
		if info, err := os.Stat(dir); err != nil || !info.IsDir() {
			return nil, fail(errBadArgument, "%s is not a folder.", dir).
				hint("Give --browser-dir the folder above the Profile Path that chrome://version shows.")
		}
		if _, err := os.Stat(filepath.Join(dir, "..", "Local State")); err == nil {
			dir = filepath.Dir(dir) // it was a profile
		}
		browsers = append(browsers, browserAt(runtime.GOOS, filepath.Base(dir), dir, knownBrowsers[0].key))
	}
	if browsers == nil {
		browsers = presentBrowsers(runtime.GOOS, userHome())
	}
	return browsers, nil
}

// with gives the recorded browsers and some more, each once.
func (record installRecord) with(browsers []installedBrowser) []installedBrowser {
	for _, old := range record.Browsers {
		_, err := os.Stat(old.Directory)
		if err == nil && !slices.ContainsFunc(browsers, func(b installedBrowser) bool { return b.Directory == old.Directory }) {
			browsers = append(browsers, old)
		}
	}
	return browsers
}

type installResult struct {
	Browsers     []string      `json:"browsers"`
	Folder       string        `json:"extensionFolder"`
	ExtensionIDs []string      `json:"extensionIds"`
	Steps        []string      `json:"steps"`
	Notes        []string      `json:"notes,omitempty"`
	Clients      []clientSetUp `json:"clients"`
}

func install(c *call, args *installArgs) (any, error) {
	browsers, err := args.browsers()
	if err != nil {
		return nil, err
	}
	if _, err := readConfig(); err != nil {
		return nil, err
	}
	record, shownFolder, err := installInto(c.ctx, browsers, args.ExtensionIDs)
	if err != nil {
		return nil, err
	}
	if _, err := updateConfig(c.ctx, func(cfg *config) { cfg.Paired = true }); err != nil {
		return nil, err
	}
	result := installResult{Browsers: []string{}, Folder: shownFolder, ExtensionIDs: record.ExtensionIDs, Clients: clientSetUps(),
		Steps: []string{
			"Open chrome://extensions in the browser to lend, and turn on Developer mode (top right).",
			"Press Load unpacked and choose " + shownFolder + pasteAdvice(),
			"Page Scanner's settings open. Press Connect, then Allow.",
		}}
	for _, browser := range record.Browsers {
		result.Browsers = append(result.Browsers, browser.Name)
	}
	const byPort = "run `page-scanner pair`, choose \"A port and a token\" in the settings, paste both and press Connect."
	if shownFolder != record.Folder {
		result.Steps[2] = "Page Scanner's settings open. Chrome on Windows cannot start a helper in WSL, so " + byPort
	} else if len(record.Browsers) == 0 {
		result.Notes = append(result.Notes, "No browser was found. Start yours once and install again, name its folder "+
			"with --browser-dir, or "+byPort)
	}
	for _, folder := range confinedBrowsers {
		if _, err := os.Stat(filepath.Join(userHome(), folder)); err == nil {
			result.Notes = append(result.Notes, "The Snap or Flatpak browser in ~/"+folder+" cannot start the helper or read "+
				"the extension's folder: load a copy of the folder from ~/Downloads, then "+byPort)
		}
	}
	// The first connection to a daemon that was already running has an older extension reload.
	if running := readDaemonRecord(); running.Port != 0 && versionNewer(version, running.Version) {
		askDaemonToLeave(c.ctx, roleReplace)
	}
	return awaitConnect(c, result, showInstall, map[bool]float64{true: 300}[isTerminal(os.Stdout) && !c.settings.JSON])
}

// installInto writes the files and the manifests. It also gives the extension's folder as the browser knows it.
func installInto(ctx context.Context, browsers []installedBrowser, ids []string) (record installRecord, shown string, err error) {
	unlock, err := lockHome(ctx, "install.lock", time.Minute)
	if err != nil {
		return record, "", err
	}
	defer unlock()
	record = readInstallRecord()
	record.Browsers = record.with(browsers)
	ids = slices.Concat(ids, record.ExtensionIDs, []string{extensionID})
	for _, browser := range record.Browsers {
		ids = append(ids, browser.unpackedCopies()...)
	}
	record.ExtensionIDs = slices.Compact(slices.Sorted(slices.Values(ids)))
	record.Folder, shown = extensionFolder(ctx)
	if err := record.write(); err != nil {
		return record, "", err
	}
	for _, browser := range record.Browsers {
		if err := browser.register(record.ExtensionIDs); err != nil {
			return record, "", err
		}
	}
	return record, shown, nil
}

// extensionFolder gives the folder to write the extension to, and its name for the browser. In WSL that browser
// runs on Windows.
func extensionFolder(ctx context.Context) (path, shown string) {
	if inWSL() {
		output, err := exec.CommandContext(ctx, "cmd.exe", "/u", "/c", "echo %USERPROFILE%").Output()
		profile, _ := decodeText(output)
		shown = strings.TrimSpace(profile) + `\.page-scanner\extension`
		if err == nil {
			if output, err = exec.CommandContext(ctx, "wslpath", "-u", shown).Output(); err == nil {
				return strings.TrimSpace(string(output)), shown
			}
		}
	}
	return homePath("extension"), homePath("extension")
}

// pasteAdvice says how to type a path into the system's folder chooser, which does not show dot folders.
func pasteAdvice() string {
	return map[string]string{"darwin": " (press Cmd+Shift+G to paste it)", "linux": " (press Ctrl+L to paste it)"}[runtime.GOOS]
}

// clientSetUp is how to add this binary to an MCP client: a command to run, or text to put in a file.
type clientSetUp struct {
	Client string `json:"client"`
	File   string `json:"file,omitempty"`
	SetUp  string `json:"setUp"`
}

func clientSetUps() []clientSetUp {
	binary, _ := os.Executable()
	// A link on the PATH outlasts the versioned folder that it points into.
	if linked, err := exec.LookPath("page-scanner"); err == nil && filepath.IsAbs(linked) && realPath(linked) == realPath(binary) {
		binary = linked
	}
	if strings.Contains(binary, "_npx") { // npx's cache does not last, and install has just made a copy that does
		binary = helperPath()
	}
	server, add := object{"command": binary, "args": []string{"serve"}}, "page-scanner"
	env := ""
	if os.Getenv("PAGE_SCANNER_HOME") != "" {
		server["env"] = object{"PAGE_SCANNER_HOME": homePath()}
		env = " --env " + shellWord("PAGE_SCANNER_HOME="+homePath())
	}
	add += env + " -- " + shellWord(binary) + " serve"
	under := func(key string) string {
		data, _ := compactJSON(object{key: object{"page-scanner": server}})
		return string(data)
	}
	return []clientSetUp{
		{"Claude Code", "", "claude mcp add --scope user " + add},
		{"Codex", "", "codex mcp add " + add},
		{"Claude Desktop", "claude_desktop_config.json (Settings, Developer, Edit Config)", under("mcpServers")},
		{"Cursor", "~/.cursor/mcp.json", under("mcpServers")},
		{"VS Code", "mcp.json (command MCP: Open User Configuration)", under("servers")},
	}
}

// shellWord quotes text as one word of a command line, if it needs that.
func shellWord(text string) string {
	switch {
	case runtime.GOOS == "windows":
		return `"` + text + `"`
	case strings.Trim(strings.ToLower(text), "abcdefghijklmnopqrstuvwxyz0123456789/._-=") == "":
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

func showInstall(w io.Writer, data []byte) {
	var result installResult
	_ = json.Unmarshal(data, &result)
	lines := []string{"Set up for: " + cmp.Or(strings.Join(result.Browsers, ", "), "no browser"), "", "Add it to your agent:"}
	for _, client := range result.Clients {
		lines = append(lines, "  "+strings.TrimSuffix(client.Client+", in "+client.File, ", in "), "    "+client.SetUp)
	}
	lines = append(lines, "", "Connect your browser:")
	for i, step := range result.Steps {
		lines = append(lines, fmt.Sprintf("  %d. %s", i+1, step))
	}
	_, _ = fmt.Fprintln(w, printable(strings.Join(append(lines, result.Notes...), "\n")))
}

// awaitConnect gives the result as it is, unless a person reads it and there is time to wait. Then it shows the
// result at once, and confirms the connection. A command that is told to wait with --json reports it in "connected".
func awaitConnect(c *call, result any, show func(io.Writer, []byte), seconds float64) (any, error) {
	if c.settings.MCP || seconds == 0 {
		return result, nil
	}
	data, _ := compactJSON(result)
	if !c.settings.JSON {
		show(os.Stdout, data)
		fmt.Println("\nWaiting for the browser to connect. Ctrl+C ends the wait; the set-up stays.")
	}
	cl := newClient(settings{}, browserFlags{}, pathRules{})
	listing, _ := findTool("list_browsers")
	for deadline := time.Now().Add(time.Duration(seconds * float64(time.Second))); c.ctx.Err() == nil; {
		answer, err := cl.run(c.ctx, listing, object{}, nil)
		if err != nil && c.ctx.Err() == nil {
			return nil, err
		}
		var list browserList
		_ = json.Unmarshal(answer, &list)
		if at := slices.IndexFunc(list.Browsers, func(b browserEntry) bool { return b.Route == "extension" }); at >= 0 {
			if c.settings.JSON {
				connected, _ := compactJSON(object{"connected": list.Browsers[at]})
				return json.RawMessage(jsonJoin(data, connected)), nil
			}
			fmt.Printf("Connected: %s (%s).\n", printable(list.Browsers[at].Label), printable(list.Browsers[at].BrowserID))
			return nil, nil
		}
		if time.Now().After(deadline) {
			return nil, fail(errNoBrowser, "No browser connected within %g s.", seconds).
				hint("The set-up stays: press Connect at any time, and check with `page-scanner status`.")
		}
		time.Sleep(200 * time.Millisecond)
	}
	return nil, nil
}

// uninstall takes back everything, or with arguments just those browsers' manifests and those ids.
func uninstall(c *call, args *installArgs) (any, error) {
	browsers, err := args.browsers()
	if err != nil {
		return nil, err
	}
	unlock, err := lockHome(c.ctx, "install.lock", time.Minute)
	if err != nil {
		return nil, err
	}
	defer unlock()
	record, removed := readInstallRecord(), []string{}
	whole := args.BrowserDirs == nil && args.ExtensionIDs == nil
	if whole {
		browsers = record.with(browsers)
	} else if args.BrowserDirs == nil {
		browsers = nil
	}
	for _, browser := range browsers {
		paths, err := browser.unregister()
		if removed = append(removed, paths...); err != nil {
			return nil, err
		}
		record.Browsers = slices.DeleteFunc(record.Browsers, func(b installedBrowser) bool { return b.Directory == browser.Directory })
	}
	if !whole {
		record.ExtensionIDs = slices.DeleteFunc(record.ExtensionIDs, func(id string) bool {
			if slices.Contains(args.ExtensionIDs, id) {
				removed = append(removed, id)
			}
			return slices.Contains(args.ExtensionIDs, id)
		})
		for _, browser := range record.Browsers {
			err = cmp.Or(err, browser.register(record.ExtensionIDs))
		}
		return object{"removed": removed}, cmp.Or(err, installJSON(homePath(installRecordName), record))
	}
	if _, err := stopDaemon(c.ctx); err != nil {
		return nil, err
	}
	// A new token, so that a browser which was given the old one is no longer let in.
	if _, err := updateConfig(c.ctx, func(cfg *config) { *cfg = config{Version: cfg.Version, Port: cfg.Port, Token: randomHex(32)} }); err != nil {
		return nil, err
	}
	paths := []string{homePath("extension"), helperPath(), homePath(installRecordName)}
	if strings.HasSuffix(filepath.ToSlash(record.Folder), "/.page-scanner/extension") {
		paths = append(paths, record.Folder)
	}
	for _, path := range paths {
		if _, err := os.Lstat(path); err != nil {
			continue
		}
		if err := os.RemoveAll(path); err != nil {
			return nil, fail(errWrite, "Cannot remove %s: %v.", path, osCause(err)).hint("Close the browser, and run uninstall again.")
		}
		removed = append(removed, path)
	}
	return object{"removed": removed, "next": "Remove Page Scanner in chrome://extensions."}, nil
}

type pairArgs struct {
	Rotate bool     `json:"rotate" about:"make a new token" help:"make a new token, and cut every connection that used the old one"`
	Port   int      `json:"port" arg:"shell" range:"1,65535" about:"move the daemon to this port"`
	Wait   *float64 `json:"wait" arg:"shell" range:"0,3600" about:"seconds to wait for the browser (300 in a terminal)"`
	NoWait bool     `json:"noWait" arg:"shell" about:"do not wait"`
}

func pair(c *call, args *pairArgs) (any, error) {
	before, err := loadConfig(c.ctx)
	if err != nil {
		return nil, err
	}
	port, listening := cmp.Or(args.Port, before.Port), 0
	if w, running, _ := dialRunningDaemon(c.ctx, roleClient); running != "" {
		if listening = readDaemonRecord().Port; args.Port == 0 && !before.FixedPort {
			port = listening
		}
		if w != nil {
			_ = w.Close()
		}
	}
	if port != listening {
		listener, err := listenLoopback(config{Port: port, FixedPort: before.FixedPort || args.Port != 0})
		if err != nil {
			return nil, err
		}
		port = listener.Addr().(*net.TCPAddr).Port
		_ = listener.Close()
		if listening != 0 && !askDaemonToLeave(c.ctx, roleReplace) {
			return nil, fail(errDaemon, "The daemon is at work on port %d.", listening).hint("Try again later, or run `page-scanner stop`.")
		}
	}
	cfg, err := updateConfig(c.ctx, func(cfg *config) {
		if cfg.Port, cfg.Paired, cfg.FixedPort = port, true, true; args.Rotate {
			cfg.Token = randomHex(32)
		}
	})
	if err != nil {
		return nil, err
	}
	if w, _, err := dialRunningDaemon(c.ctx, roleClient); err == nil { // a handshake has it cut those with an old token
		_ = w.Close()
	}
	seconds := cmp.Or(args.Wait, new(map[bool]float64{true: 300}[isTerminal(os.Stdout) && !c.settings.JSON]))
	if args.NoWait {
		*seconds = 0
	}
	return awaitConnect(c, object{"port": cfg.Port, "token": cfg.Token,
		"next": `In the extension's settings choose "A port and a token", paste both and press Connect.`}, showPair, *seconds)
}

func showPair(w io.Writer, data []byte) {
	var result struct {
		Port        int
		Token, Next string
	}
	_ = json.Unmarshal(data, &result)
	_, _ = fmt.Fprintf(w, "Port:  %d\nToken: %s\n%s\n", result.Port, result.Token, result.Next)
}
