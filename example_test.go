package quorate_test

import (
	"context"
	"fmt"
	"log"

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
