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
