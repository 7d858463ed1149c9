// The home folder, and the pairing that config.json keeps in it: a port and a secret token.

package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"time"
)

const (
	configVersion = 1
	defaultPort   = 47615
)

// config is config.json.
type config struct {
	Version int    `json:"version"`
	Port    int    `json:"port"`
	Token   string `json:"token"`
	// Paired says that install or pair has run, so that calls wait for the person's browser.
	Paired bool `json:"paired,omitempty"`
	// FixedPort says that pair gave the port out. Otherwise the daemon takes any port when this one is busy.
	FixedPort bool `json:"fixedPort,omitempty"`
	// Connected says that an extension has connected at least once.
	Connected bool `json:"connected,omitempty"`
}

// homePath gives a path in the home folder, which may not exist yet.
func homePath(parts ...string) string {
	home := os.Getenv("PAGE_SCANNER_HOME")
	if home == "" {
		home = "~/.page-scanner"
	}
	home, _ = filepath.Abs(expandHome(home))
	return filepath.Join(append([]string{home}, parts...)...)
}

// makeHome creates the home folder, for its owner alone.
func makeHome() error {
	const advice = "Set PAGE_SCANNER_HOME to a folder that you can write to."
	if os.Getenv("PAGE_SCANNER_HOME") == "" && userHome() == "" {
		return fail(errConfig, "This user has no home folder.").hint(advice)
	}
	err := os.MkdirAll(homePath(), 0o700)
	if err == nil {
		err = restrictToOwner(homePath())
	}
	if err != nil {
		return homeFailure(err)
	}
	return nil
}

func homeFailure(err error) error {
	return fail(errConfig, "Cannot write to %s: %v.", homePath(), osCause(err)).
		hint("Set PAGE_SCANNER_HOME to a folder that you can write to.")
}

// readConfig reads config.json, and gives a zero config when there is none.
func readConfig() (config, error) {
	var cfg config
	path := homePath("config.json")
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return cfg, nil
	}
	if err != nil {
		return cfg, fail(errConfig, "Cannot read %s: %v.", path, osCause(err)).
			hint("Make the file yours to read, or set PAGE_SCANNER_HOME to another folder.")
	}
	err = decodeJSONFile(data, &cfg)
	cfg.Token = strings.TrimSpace(cfg.Token) // as the settings page does
	switch {
	case cfg.Version > configVersion:
		return cfg, fail(errConfig, "%s was written by a newer page-scanner (format %d).", path, cfg.Version).
			hint("Update page-scanner. The file is left as it is.")
	case err == nil && (cfg.Version < 1 || len(cfg.Token) < 16 || cfg.Port < 1 || cfg.Port > 65535):
		err = errors.New("it lacks a valid version, port or token")
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("%s cannot be a %s", cmp.Or(wrong.Field, "its content"), wrong.Value)
	}
	if err != nil {
		return cfg, fail(errConfig, "%s is damaged: %v.", path, err).
			hint("Repair the file, or delete it and run `page-scanner install` again. It is left as it is.")
	}
	return cfg, nil
}

func readJSONFile(path string, value any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return decodeJSONFile(data, value)
}

// decodeJSONFile takes JSON in any encoding that an editor saves it in.
func decodeJSONFile(data []byte, value any) error {
	text, err := decodeText(data)
	if err != nil {
		return fmt.Errorf("it %w", err)
	}
	return json.Unmarshal([]byte(text), value)
}

// loadConfig reads config.json, creating it on first use.
func loadConfig(ctx context.Context) (config, error) {
	if cfg, err := readConfig(); err != nil || cfg.Token != "" {
		return cfg, err
	}
	return updateConfig(ctx, func(*config) {})
}

// updateConfig changes config.json under a lock, creating it on first use. Keys that it does not know are kept.
func updateConfig(ctx context.Context, change func(*config)) (config, error) {
	unlock, err := lockHome(ctx, "config.lock", 10*time.Second)
	if err != nil {
		return config{}, err
	}
	defer unlock()
	cfg, err := readConfig()
	if err != nil {
		return cfg, err
	}
	if cfg.Token == "" {
		cfg = config{Version: configVersion, Port: defaultPort, Token: randomHex(32)}
	}
	change(&cfg)
	path := homePath("config.json")
	merged := map[string]json.RawMessage{}
	_ = readJSONFile(path, &merged)
	maps.DeleteFunc(merged, func(key string, _ json.RawMessage) bool { // they are read in any letter case
		_, known := reflect.TypeFor[config]().FieldByNameFunc(func(name string) bool { return strings.EqualFold(name, key) })
		return known
	})
	known, _ := json.Marshal(cfg)
	_ = json.Unmarshal(known, &merged)
	data, _ := json.MarshalIndent(merged, "", "  ")
	return cfg, writeFileAtomic(path, append(data, '\n'), 0o600)
}

// lockHome takes a lock in the home folder, which the system releases if the process dies.
func lockHome(ctx context.Context, name string, patience time.Duration) (unlock func(), err error) {
	if err := makeHome(); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(homePath(name), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, homeFailure(err)
	}
	unlock = func() { _ = file.Close() }
	locked := make(chan error, 1)
	go func() { locked <- lockFile(file) }()
	ctx, cancel := context.WithTimeoutCause(ctx, patience,
		fail(errDaemon, "Another page-scanner process holds %s.", file.Name()).
			hint("Run `page-scanner stop`, or end the process named in %s.", homePath("daemon.json")))
	defer cancel()
	select {
	case err := <-locked:
		if err != nil {
			unlock()
			return nil, homeFailure(err)
		}
		return unlock, nil
	case <-ctx.Done():
		go func() { <-locked; unlock() }()
		return nil, context.Cause(ctx)
	}
}
