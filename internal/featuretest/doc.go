// Package featuretest tests what spans both APIs, on an embedded member: keys in SQL, time travel,
// shared users, and the data that earlier releases stored. It has only tests.
package featuretest
