package config

import (
	"fmt"
	"os"
	"strings"
	"unicode/utf8"
)

// minPeerSecretLength rules out a word. Whoever sees a proof of the secret can try guesses at leisure.
const minPeerSecretLength = 16

// readSecrets replaces the names of the files that hold secrets by their contents.
func (c *Config) readSecrets() error {
	if err := readSecret(&c.SQLPassword, &c.SQLPasswordFile, "--sql-password-file", sqlPasswordVariable); err != nil {
		return err
	}
	if err := readSecret(&c.PeerSecret, &c.PeerSecretFile, "--peer-secret-file", peerSecretVariable); err != nil {
		return err
	}
	if c.PeerSecret != "" && utf8.RuneCountInString(c.PeerSecret) < minPeerSecretLength {
		return fmt.Errorf(`the peer secret must have at least %d characters: make one with "openssl rand -hex 32"`, minPeerSecretLength)
	}
	return nil
}

func readSecret(secret, path *string, flag, variable string) error {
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
	*secret, *path = line, ""
	return nil
}

// readLine returns the one line that a file holds. Spaces are a part of it.
func readLine(path string) (string, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	line := strings.Trim(strings.TrimPrefix(string(content), "\uFEFF"), "\r\n")
	switch {
	case !utf8.ValidString(line):
		return "", fmt.Errorf("%s is not UTF-8: save it in that encoding, not as UTF-16 or in a code page", path)
	case strings.Contains(line, "\x00"):
		return "", fmt.Errorf("%s holds a NUL byte, as text in UTF-16 does: save it as UTF-8", path)
	case strings.ContainsAny(line, "\r\n"):
		return "", fmt.Errorf("%s has more than one line", path)
	case line == "":
		return "", fmt.Errorf("%s is empty", path)
	}
	return line, nil
}
