package sql_test

import (
	"testing"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/quoratedb/quorate/internal/command"
)

// addNoise adds about 320 kB that do not compress.
const addNoise = `INSERT INTO noise (data) SELECT (SELECT decode(string_agg(md5(random()::text), ''), 'hex') FROM generate_series(g, g + 199))
	FROM generate_series(1, 100) g`

const createNoise = "CREATE TABLE noise (id serial PRIMARY KEY, data bytea)"

func TestSpaceCanBeFreedUnderTheAlarm(t *testing.T) {
	simulate(t, func(c *cluster) {
		s := c.connect(1)
		s.run(createNoise + `; CREATE INDEX noise_length ON noise (length(data)); CREATE VIEW v AS TABLE noise;
			CREATE TABLE parent (id int PRIMARY KEY) PARTITION BY RANGE (id);
			CREATE TABLE leaf PARTITION OF parent DEFAULT; INSERT INTO parent VALUES (1), (2);
			CREATE TABLE child (id int REFERENCES noise); CREATE SCHEMA other; CREATE TABLE other.t (id int);
			CREATE MATERIALIZED VIEW m AS SELECT 1;` + addNoise)
		s.run("CREATE DATABASE spare")
		alarm := &pb.AlarmRequest{Action: pb.AlarmRequest_ACTIVATE, Alarm: pb.AlarmType_NOSPACE, MemberID: c.replicas[0].Node.ID()}
		_, err := c.replicas[0].Group.Propose(c.Context(), command.Command{Op: alarm})
		c.check(err)

		for _, grows := range []string{
			addNoise, "CREATE TABLE more (id int)", "CREATE INDEX ON noise (id)", "TRUNCATE noise CASCADE; INSERT INTO noise DEFAULT VALUES",
		} {
			s.expect(grows, "53100")
		}
		for _, frees := range []string{
			"DELETE FROM parent WHERE id = 1", "DROP INDEX noise_length", "TRUNCATE noise RESTART IDENTITY CASCADE", "TRUNCATE parent CASCADE",
			"REVOKE ALL ON noise FROM postgres; DROP TABLE noise CASCADE", "DROP TABLE parent CASCADE", "DROP SCHEMA other CASCADE",
			"DROP MATERIALIZED VIEW m", "DROP DATABASE spare",
		} {
			s.run(frees)
		}
	})
}

func TestRetentionChangesWithoutARestart(t *testing.T) {
	simulate(t, func(c *cluster) {
		s := c.connect(1)
		s.run("CREATE TABLE t (id int); CREATE ROLE alice")
		s.run("INSERT INTO t VALUES (1)")
		time.Sleep(time.Minute)
		s.run("DELETE FROM t")
		time.Sleep(time.Minute)
		const past = "SELECT count(*) || ' row' FROM t AS OF SYSTEM TIME '-90 seconds'"
		s.expect(past, "1 row")

		s.expect("SET ROLE alice; SELECT quorate.set_history_retention('1 s')", "42501")
		s.expect("SELECT quorate.set_history_retention('-1 s')", "22023")
		s.expect("SELECT quorate.set_history_retention('infinity')", "22023")
		s.expect("SELECT quorate.set_history_retention('30 s')", "00:00:30")
		c.connect(2).expect("SELECT quorate.history_retention()", "00:00:30")
		time.Sleep(5 * time.Second)
		s.expect(past, "72000")
		s.expect("SELECT quorate.set_history_retention(NULL)", "01:00:00")
	})
}

func TestDatabaseIsHeldToItsSizeLimit(t *testing.T) {
	simulate(t, func(c *cluster) {
		s, other := c.connect(1), c.connect(2)
		s.run(createNoise + "; CREATE ROLE alice; ALTER DATABASE postgres OWNER TO alice")
		other.run("ALTER DATABASE postgres SET quorate.size_limit = '1100kB'")
		for query, code := range map[string]string{
			"SET ROLE alice; ALTER DATABASE postgres RESET quorate.size_limit":    "42501",
			"SET ROLE alice; ALTER DATABASE postgres SET quorate.size_limit = -1": "42501",
			"ALTER DATABASE postgres SET quorate.size_limit = 'much'":             "22023",
			"ALTER ROLE alice SET quorate.size_limit = '1GB'":                     "55P02",
			"SET quorate.size_limit = '1GB'":                                      "55P02",
		} {
			s.expect(query, code)
		}
		s.run("SET ROLE alice; ALTER DATABASE postgres RESET ALL; RESET ROLE")
		s.expect("SHOW quorate.size_limit", "1100kB")
		c.connect(0).expect("SHOW quorate.size_limit", "1100kB")

		fill := func() {
			t.Helper()
			for range 3 {
				s.run(addNoise)
			}
			s.expect(addNoise, "53100")
			time.Sleep(3 * time.Second)
			other.expect(addNoise, "53100")
		}
		fill()
		s.run("TRUNCATE noise")
		fill()
		s.run("DELETE FROM noise")
		time.Sleep(2 * time.Second)
		fill()
		other.run("ALTER DATABASE postgres RESET quorate.size_limit")
		s.run(addNoise)
	})
}
