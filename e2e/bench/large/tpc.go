package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/quoratedb/quorate/e2e/internal/harness"
	"github.com/quoratedb/quorate/e2e/internal/postgres"
)

// goTPC runs go-tpc on the database at a URL.
func goTPC(database string, args ...string) (string, error) {
	const module = "github.com/pingcap/go-tpc"
	path, err := harness.OutsideProgram("go-tpc", module, "v1.0.12", module+"/cmd/go-tpc")
	if err != nil {
		return "", err
	}
	server, err := url.Parse(database)
	if err != nil {
		return "", err
	}
	return harness.Run(path, append(args, "--driver=postgres", "--host="+server.Hostname(), "--port="+server.Port(),
		"--user="+server.User.Username(), "--db="+server.Path[1:], "--conn-params=sslmode=disable")...)
}

// A tpchTable is one of TPC-H's, with the number of its rows at scale 1.
type tpchTable struct {
	name    string
	rows    int
	columns string
}

var tpchTables = []tpchTable{
	{"region", 5, `r_regionkey bigint PRIMARY KEY, r_name char(25) NOT NULL, r_comment varchar(152)`},
	{"nation", 25, `n_nationkey bigint PRIMARY KEY, n_name char(25) NOT NULL, n_regionkey bigint NOT NULL, n_comment varchar(152)`},
	{"supplier", 10_000, `s_suppkey bigint PRIMARY KEY, s_name char(25) NOT NULL, s_address varchar(40) NOT NULL,
		s_nationkey bigint NOT NULL, s_phone char(15) NOT NULL, s_acctbal numeric(15,2) NOT NULL, s_comment varchar(101) NOT NULL`},
	{"customer", 150_000, `c_custkey bigint PRIMARY KEY, c_name varchar(25) NOT NULL, c_address varchar(40) NOT NULL,
		c_nationkey bigint NOT NULL, c_phone char(15) NOT NULL, c_acctbal numeric(15,2) NOT NULL, c_mktsegment char(10) NOT NULL,
		c_comment varchar(117) NOT NULL`},
	{"part", 200_000, `p_partkey bigint PRIMARY KEY, p_name varchar(55) NOT NULL, p_mfgr char(25) NOT NULL, p_brand char(10) NOT NULL,
		p_type varchar(25) NOT NULL, p_size bigint NOT NULL, p_container char(10) NOT NULL, p_retailprice numeric(15,2) NOT NULL,
		p_comment varchar(23) NOT NULL`},
	{"partsupp", 800_000, `ps_partkey bigint, ps_suppkey bigint, ps_availqty bigint NOT NULL, ps_supplycost numeric(15,2) NOT NULL,
		ps_comment varchar(199) NOT NULL, PRIMARY KEY (ps_partkey, ps_suppkey)`},
	{"orders", 1_500_000, `o_orderkey bigint PRIMARY KEY, o_custkey bigint NOT NULL, o_orderstatus char(1) NOT NULL,
		o_totalprice numeric(15,2) NOT NULL, o_orderdate date NOT NULL, o_orderpriority char(15) NOT NULL, o_clerk char(15) NOT NULL,
		o_shippriority bigint NOT NULL, o_comment varchar(79) NOT NULL`},
	{"lineitem", 6_001_215, `l_orderkey bigint, l_partkey bigint NOT NULL, l_suppkey bigint NOT NULL, l_linenumber bigint,
		l_quantity numeric(15,2) NOT NULL, l_extendedprice numeric(15,2) NOT NULL, l_discount numeric(15,2) NOT NULL,
		l_tax numeric(15,2) NOT NULL, l_returnflag char(1) NOT NULL, l_linestatus char(1) NOT NULL, l_shipdate date NOT NULL,
		l_commitdate date NOT NULL, l_receiptdate date NOT NULL, l_shipinstruct char(25) NOT NULL, l_shipmode char(10) NOT NULL,
		l_comment varchar(44) NOT NULL, PRIMARY KEY (l_orderkey, l_linenumber)`},
}

// generateTPCH writes the files of scale 1, unless they are there. go-tpc has no smaller scale.
func generateTPCH() error {
	if _, err := os.Stat(*dataDir); err == nil {
		return nil
	}
	scratch, err := postgres.Start("fsync=off") // go-tpc insists on creating the tables somewhere.
	if err != nil {
		return err
	}
	defer scratch.Close()
	unfinished := *dataDir + ".part"
	if err := cmp.Or(os.RemoveAll(unfinished), os.MkdirAll(unfinished, 0o755)); err != nil {
		return err
	}
	if _, err := goTPC(scratch.URL, "tpch", "prepare", "--sf=1", "--output-type=csv", "--output-dir="+unfinished); err != nil {
		return err
	}
	return os.Rename(unfinished, *dataDir)
}

// A tpchFile is the first rows of a table's file, as many as -scale asks for.
type tpchFile struct {
	tpchTable
	path  string
	bytes int64
	// firstColumnSum lets a query check that the rows arrived.
	firstColumnSum int
}

// tpchFiles reads the files through, which also brings them into the page cache.
func tpchFiles() (files []tpchFile, err error) {
	if err := generateTPCH(); err != nil {
		return nil, err
	}
	for _, table := range tpchTables {
		table.rows = scaled(table.rows)
		f := tpchFile{tpchTable: table, path: filepath.Join(*dataDir, "postgres."+table.name+".csv")}
		if err := f.scan(); err != nil {
			return nil, fmt.Errorf("%s: %w", f.path, err)
		}
		files = append(files, f)
	}
	return files, nil
}

func (f *tpchFile) scan() error {
	file, err := os.Open(f.path)
	if err != nil {
		return err
	}
	defer file.Close()
	lines := bufio.NewReaderSize(file, 1<<20)
	for range f.rows {
		line, err := lines.ReadSlice('\n')
		if err != nil {
			return err
		}
		first, _, _ := bytes.Cut(line, []byte("|"))
		key, err := strconv.Atoi(string(first))
		if err != nil {
			return err
		}
		f.bytes += int64(len(line))
		f.firstColumnSum += key
	}
	return nil
}

func (f tpchFile) copyTo(ctx context.Context, conn *pgx.Conn) error {
	file, err := os.Open(f.path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = conn.PgConn().CopyFrom(ctx, io.LimitReader(file, f.bytes), "COPY "+f.name+" FROM STDIN (FORMAT csv, DELIMITER '|')")
	return err
}

func (f tpchFile) check(t *trial) error {
	firstColumn, _, _ := strings.Cut(f.columns, " ")
	return cmp.Or(
		t.expect("SELECT count(*) FROM "+f.name, f.rows),
		t.expect("SELECT sum("+firstColumn+") FROM "+f.name, f.firstColumnSum))
}
