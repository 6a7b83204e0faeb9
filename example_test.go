package quorate_test

import (
	"context"
	"fmt"
	"log"
	"net"
	"strings"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/quoratedb/quorate"
)

func ExampleMember_Client() {
	member, err := quorate.Start(quorate.Config{InMemory: true, NoListeners: true})
	if err != nil {
		log.Fatal(err)
	}
	defer member.Close()

	ctx, client := context.Background(), member.Client()
	if _, err := client.Put(ctx, "greeting", "hello"); err != nil {
		log.Fatal(err)
	}
	got, err := client.Get(ctx, "greeting")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s at revision %d\n", got.Kvs[0].Value, got.Header.Revision)
	// Output: hello at revision 2
}

func ExampleMember_DB() {
	member, err := quorate.Start(quorate.Config{InMemory: true, NoListeners: true})
	if err != nil {
		log.Fatal(err)
	}
	defer member.Close()

	db := member.DB()
	if _, err := db.Exec(`CREATE TABLE cities (name text PRIMARY KEY, people int)`); err != nil {
		log.Fatal(err)
	}
	if _, err := db.Exec(`INSERT INTO cities VALUES ($1, $2), ($3, $4)`, "Oslo", 700_000, "Bergen", 290_000); err != nil {
		log.Fatal(err)
	}
	var people int
	if err := db.QueryRow(`SELECT sum(people) FROM cities`).Scan(&people); err != nil {
		log.Fatal(err)
	}
	fmt.Println(people)
	// Output: 990000
}

// One commit changes a table and a key, so a watcher hears of exactly the orders that exist.
func Example_outbox() {
	member, err := quorate.Start(quorate.Config{InMemory: true, NoListeners: true})
	if err != nil {
		log.Fatal(err)
	}
	defer member.Close()

	events := member.Client().Watch(context.Background(), "/orders/", clientv3.WithPrefix(), clientv3.WithRev(1))
	if _, err := member.DB().Exec(`
		CREATE TABLE orders (id int PRIMARY KEY, item text);
		INSERT INTO orders VALUES (1, 'kettle');
		INSERT INTO etcd.kv (key, value) VALUES ('/orders/1', 'placed')`); err != nil {
		log.Fatal(err)
	}
	event := (<-events).Events[0]
	fmt.Printf("%s is %s\n", event.Kv.Key, event.Kv.Value)
	// Output: /orders/1 is placed
}

// Three members in one process. The two that are left when one stops have its data, and go on.
func ExampleStart_cluster() {
	configs := make([]quorate.Config, 3)
	var founders []string
	for i := range configs {
		name, peerURL := fmt.Sprint("member", i), "http://"+freeAddress()
		configs[i] = quorate.Config{
			Name: name, InMemory: true, ListenPeerURLs: []string{peerURL},
			ListenClientURLs: []string{"http://127.0.0.1:0"}, ListenSQLURLs: []string{"postgres://127.0.0.1:0"},
		}
		founders = append(founders, name+"="+peerURL)
	}
	var members []*quorate.Member
	for _, config := range configs {
		config.InitialCluster = strings.Join(founders, ",")
		member, err := quorate.Start(config)
		if err != nil {
			log.Fatal(err)
		}
		defer member.Close()
		members = append(members, member)
	}
	for _, member := range members {
		<-member.Ready()
	}

	if _, err := members[0].DB().Exec(`CREATE TABLE notes AS SELECT 'kept' AS note`); err != nil {
		log.Fatal(err)
	}
	members[0].Close()
	var note string
	if err := members[1].DB().QueryRow(`SELECT note FROM notes`).Scan(&note); err != nil {
		log.Fatal(err)
	}
	fmt.Println(note)
	// Output: kept
}

func freeAddress() string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}
