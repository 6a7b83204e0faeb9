package types

// Trigger is the result type of the functions that triggers call.
var Trigger = declarePseudo(2279, "trigger", "")
