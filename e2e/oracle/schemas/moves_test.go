package schemas

import "slices"

// commonMoves mean the same for a partitioned table as for a plain one.
var commonMoves = []move{
	{"INSERT", 150, (*generator).insert},
	{"INSERT of the small ids", 30, (*generator).fill},
	{"INSERT ... SELECT", 10, (*generator).insertSelect},
	{"UPDATE", 80, (*generator).update},
	{"DELETE", 25, (*generator).delete},
	{"MERGE", 12, (*generator).merge},
	{"writes in WITH", 8, (*generator).moveRows},
	{"writes in DO", 12, (*generator).doBlock},
	{"TRUNCATE", 2, (*generator).truncate},
	{"SELECT", 30, (*generator).query},
	{"a repeated statement", 25, (*generator).repeat},
	{"CREATE a routine that writes", 6, (*generator).createWriter},
	{"a routine that writes", 20, (*generator).callWriter},

	{"ADD COLUMN", 12, (*generator).addColumn},
	{"DROP COLUMN", 6, (*generator).dropColumn},
	{"ALTER COLUMN", 14, (*generator).alterColumn},
	{"RENAME COLUMN", 10, (*generator).renameColumn},
	{"ADD CHECK", 8, (*generator).addCheck},
	{"ALTER or DROP CONSTRAINT", 10, (*generator).alterConstraint},
	{"CREATE INDEX", 14, (*generator).createIndex},
	{"ALTER, DROP or REINDEX INDEX", 8, (*generator).alterIndex},
	{"CREATE VIEW", 14, (*generator).createView},
	{"ALTER VIEW", 4, (*generator).alterView},
	{"rename or move a relation", 8, (*generator).renameRelation},
	{"DROP a relation", 3, (*generator).dropRelation},

	{"CREATE a type", 12, (*generator).createType},
	{"ALTER DOMAIN", 8, (*generator).alterDomain},
	{"ALTER TYPE", 6, (*generator).alterType},
	{"rename or move a type", 4, (*generator).renameType},
	{"CREATE FUNCTION", 14, (*generator).createFunction},
	{"rename or move a routine", 6, (*generator).renameRoutine},
	{"DROP a type or a routine", 4, (*generator).dropTypeOrRoutine},
	{"CREATE TRIGGER", 24, (*generator).createTrigger},
	{"ALTER or DROP TRIGGER", 5, (*generator).alterTrigger},
}

var mixedMoves = slices.Concat(commonMoves, []move{
	{"CREATE TABLE", 24, (*generator).createTable},
	{"CREATE TABLE ... LIKE or AS", 3, (*generator).copyTable},
	{"PARTITION OF", 30, (*generator).createPartition},
	{"ATTACH or DETACH", 8, (*generator).attachOrDetach},
	{"ADD a key", 8, (*generator).addKey},
	{"ADD COLUMN ... REFERENCES", 20, (*generator).addReferringColumn},
	{"ADD FOREIGN KEY", 18, (*generator).addForeignKey},
	{"CREATE UNIQUE INDEX", 4, (*generator).createUniqueIndex},
	{"ON CONFLICT", 20, (*generator).upsert},
	{"UPDATE of id", 25, (*generator).updateID},
})

var partitionedTwinMoves = slices.Concat(commonMoves, []move{
	{"CREATE TABLE", 20, (*generator).createTwinTable},
	{"ON CONFLICT", 20, (*generator).upsert},
	{"UPDATE of id", 20, (*generator).updateIDWithoutTriggers},
})
