// Package catalog keeps the descriptions of databases, schemas, relations,
// types and functions, as rows in the same store as the data. A snapshot
// therefore shows tables and their definitions at one moment, and DDL commits
// or rolls back like any other write.
//
// Every key starts with a database's ID and a span's ID. Span 0 of each
// database is its catalog, and database 0 lists the databases:
//
//	db 0 'v'                     changed by all DDL in the database
//	db 0 'o' id                  a descriptor
//	db 0 'p' id                  which descriptor holds this index or type
//	db 0 'n' schema space name   what a name stands for
//	db 0 'k' schema name 0 id    id has a constraint of this name, which others may have too
//	db 0 'u' id user             user depends on id
//	db 0 'b' id bound            the partition of id that starts at this bound: see partition.go
//	db 1 id                      the last descriptor of a dropped relation: see dropped.go
//
// Only descriptors are written by hand: [Editor.Save] derives the other rows.
// A fresh store has none of them. The database "postgres" and each database's
// schema "public" are implied until a row says otherwise.
//
// The version row makes caching simple. Readers that see the same revision of
// it see the same catalog, so they share decoded descriptors, and a statement
// pays one Get to learn that everything it has cached still holds.
//
// A session has a [Catalog], which is three things:
//
//	[Snapshot]  descriptors by ID, at one moment; immutable, and the same for all users
//	[Names]     what a name means along the session's search path
//	[Access]    the current user, roles and privileges
//
// Descriptors that a snapshot returns are shared, and must not be changed.
package catalog
