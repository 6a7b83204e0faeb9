package postgres

import (
	"errors"
	"os"
)

// StartStandby starts a streaming standby of the server at a URL. Each setting is a name=value.
func StartStandby(url string, settings ...string) (*Server, error) {
	dir, err := os.MkdirTemp("", "postgres")
	if err != nil {
		return nil, err
	}
	standby := &Server{dir: dir}
	err = standby.run("pg_basebackup", "--dbname="+url, "--write-recovery-conf", "--checkpoint=fast", "--no-sync")
	if err == nil {
		err = standby.serve("ready to accept read-only connections", settings)
	}
	if err != nil {
		return nil, errors.Join(err, standby.Close())
	}
	return standby, nil
}
