package config

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode/utf8"
)

// minPeerSecretLength rules out a word. Whoever sees a proof of the secret can try guesses at leisure.
const minPeerSecretLength = 16

// readSecrets replaces the names of the files that hold secrets by their contents.
func (c *Config) readSecrets() error {
	if err := c.readSecret(&c.SQLPassword, &c.SQLPasswordFile, "--sql-password-file", sqlPasswordVariable); err != nil {
		return err
	}
	if err := c.readSecret(&c.PeerSecret, &c.PeerSecretFile, "--peer-secret-file", peerSecretVariable); err != nil {
		return err
	}
	if c.PeerSecret != "" && utf8.RuneCountInString(c.PeerSecret) < minPeerSecretLength {
		return fmt.Errorf(`the peer secret must have at least %d characters: make one with "openssl rand -hex 32"`, minPeerSecretLength)
	}
	return nil
}

func (c *Config) readSecret(secret, path *string, flag, variable string) error {
	if *path == "" {
		return nil
	}
	if *secret != "" {
		return fmt.Errorf("both %s and %s are set: give only one", flag, variable)
	}
	line, err := readLine(*path)
	if err != nil {
		return fmt.Errorf("%s: %w", flag, err)
	}
	if line != strings.TrimSpace(line) {
		c.Logger.Warn("the line in "+flag+" starts or ends with white space, which counts as a part of it", "file", *path)
	}
	*secret = line
	*path = ""
	return nil
}

// readLine returns the one line that a file holds, apart from blank ones.
func readLine(path string) (string, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	text := strings.TrimPrefix(string(content), "\uFEFF")
	lines := strings.FieldsFunc(text, func(r rune) bool { return r == '\r' || r == '\n' })
	lines = slices.DeleteFunc(lines, func(line string) bool { return strings.TrimSpace(line) == "" })
	switch {
	case !utf8.ValidString(text):
		return "", fmt.Errorf("%s is not UTF-8: save it in that encoding, not as UTF-16 or in a code page", path)
	case strings.Contains(text, "\x00"):
		return "", fmt.Errorf("%s holds a NUL byte, as text in UTF-16 does: save it as UTF-8", path)
	case len(lines) > 1:
		return "", fmt.Errorf("%s has more than one line", path)
	case len(lines) == 0:
		return "", fmt.Errorf("%s is empty", path)
	}
	return lines[0], nil
}
