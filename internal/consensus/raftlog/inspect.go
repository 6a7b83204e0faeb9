package raftlog

import "errors"

// Inspect opens a log only to be read and closed. Unlike Open, it writes nothing.
func Inspect(options Options) (*Log, error) {
	l := &Log{options: options}
	if _, err := l.recover(); err != nil {
		return nil, errors.Join(err, l.closeFiles())
	}
	return l, nil
}
