package syntax

import "strings"

func (p *parser) statement() Statement {
	at := p.pos()
	first := p.peek(0)
	if startsQuery(first) || startsChange(first) || first.is("(") {
		return p.queryStatement()
	}
	p.lacks("", "cluster", "load", "security label", "import foreign schema",
		"prepare transaction", "commit prepared", "rollback prepared")
	if first.kind != wordToken {
		p.unexpected()
	}
	switch word := p.take().text; word {
	case "begin":
		p.acceptAny("work", "transaction")
		return &Begin{at, false, p.transactionModes()}
	case "start":
		p.expect("transaction")
		return &Begin{at, true, p.transactionModes()}
	case "commit", "end":
		p.acceptAny("work", "transaction")
		return &Commit{at, p.chain()}
	case "rollback", "abort":
		p.acceptAny("work", "transaction")
		if word == "rollback" && p.accept("to") {
			return &RollbackTo{at, p.identAfter("savepoint")}
		}
		return &Rollback{at, p.chain()}
	case "savepoint":
		return &Savepoint{at, p.ident()}
	case "release":
		return &Release{at, p.identAfter("savepoint")}
	case "set":
		return p.set(at)
	case "reset":
		return &Reset{at, p.settingName()}
	case "show":
		return &Show{at, p.settingName()}
	case "discard":
		return &Discard{at, strings.TrimSuffix(p.expectPhrase("all", "plans", "sequences", "temp", "temporary"), "orary")}
	case "explain":
		return p.explain(at)
	case "prepare":
		s := &Prepare{Position: at, Name: p.ident(), Types: optional(p, (*parser).typeName)}
		p.expect("as")
		s.Statement = p.queryOrChange()
		return s
	case "execute":
		return &Execute{at, p.ident(), optional(p, (*parser).expr)}
	case "deallocate":
		if p.accept("all") || p.accept("prepare", "all") {
			return &Deallocate{Position: at}
		}
		return &Deallocate{at, p.identAfter("prepare")}
	case "declare":
		return p.declare(at)
	case "fetch", "move":
		return p.fetch(&Fetch{Position: at, Count: 1, Move: word == "move"})
	case "close":
		return &Close{at, p.identOr("all")}
	case "copy":
		return p.copy(at)
	case "listen":
		return &Listen{at, p.ident()}
	case "unlisten":
		return &Unlisten{at, p.identOr("*")}
	case "notify":
		s := &Notify{Position: at, Channel: p.ident()}
		if p.accept(",") {
			s.Payload = p.str()
		}
		return s
	case "do":
		return p.do(at)
	case "call":
		return &CallProcedure{at, p.call()}
	default:
		return p.definition(at, word)
	}
}

// queryStatement parses a query or a change of rows, or SELECT INTO.
func (p *parser) queryStatement() Statement {
	p.intoAllowed = true
	p.into = nil
	s := p.queryOrChange()
	p.intoAllowed = false
	if p.into != nil {
		return &CreateTableAs{CreateTable: *p.into, Query: s.(*Query), SelectInto: true}
	}
	return s
}

// identAfter parses a name after an optional word, which may itself be the name.
func (p *parser) identAfter(word string) string {
	if p.peek(1).isIdent() {
		p.accept(word)
	}
	return p.ident()
}

// identOr parses a name, or returns "" for the word that stands for all.
func (p *parser) identOr(all string) string {
	if p.accept(all) {
		return ""
	}
	return p.ident()
}

func (p *parser) chain() bool { return p.accept("and") && p.either("chain", "no chain") }

func (p *parser) transactionModes() (m TransactionModes) {
	for !p.atStatementEnd() {
		switch {
		case p.accept("isolation", "level"):
			m.Isolation = p.expectPhrase("read committed", "repeatable read", "serializable", "read uncommitted")
		case p.accept("read"):
			m.ReadOnly = new(p.either("only", "write"))
		case p.sees("as", "of", "system", "time"):
			m.AsOf = p.asOf()
		default:
			m.Deferrable = new(p.either("deferrable", "not deferrable"))
		}
		if p.accept(",") && p.atStatementEnd() {
			p.unexpected()
		}
	}
	return m
}

func (p *parser) set(at Position) Statement {
	if p.accept("constraints") {
		s := &SetConstraints{Position: at}
		if !p.accept("all") {
			s.Names = list(p, (*parser).name)
		}
		s.Deferred = p.either("deferred", "immediate")
		return s
	}
	if p.accept("session", "characteristics", "as", "transaction") {
		return &SetTransaction{at, true, p.transactionModes()}
	}
	local := p.sees("local") && p.peek(1).isLabel()
	if local || p.sees("session") && p.peek(1).isLabel() && !p.peek(1).is("authorization") {
		p.take()
	}
	if p.accept("transaction", "snapshot") { // An exported snapshot is a revision.
		return &SetTransaction{at, false, TransactionModes{AsOf: &Literal{Position: p.pos(), Kind: StringLiteral, Text: p.str()}}}
	}
	if p.accept("transaction") {
		return &SetTransaction{at, false, p.transactionModes()}
	}
	s := p.setting(at)
	s.Local = local
	return s
}

// settingPhrases are the settings that SQL has a spelling of its own for.
var settingPhrases = [][2]string{
	{"time zone", "timezone"},
	{"session authorization", "session_authorization"},
	{"transaction isolation level", "transaction_isolation"},
	{"names", "client_encoding"},
	{"schema", "search_path"},
	{"xml option", "xmloption"},
}

func (p *parser) settingName() string {
	for _, s := range settingPhrases {
		if !p.peek(1).is(".") && p.acceptPhrase(s[0]) != "" {
			return s[1]
		}
	}
	return p.dottedName()
}

// setting parses a setting's name and its new value.
func (p *parser) setting(at Position) *Set {
	first := p.peek(0).text
	s := &Set{Position: at, Name: p.settingName()}
	if p.accept("from", "current") {
		s.FromCurrent = true
		return s
	}
	if phrase := first == "role" || !strings.HasPrefix(s.Name+".", first+"."); !p.acceptAny("to", "=") && !phrase {
		p.unexpected()
	}
	switch {
	case p.accept("default"), first == "time" && p.accept("local"):
	case first == "time" && p.accept("interval"):
		s.Values = []string{p.zoneInterval()}
	default:
		s.Values = list(p, (*parser).value)
	}
	return s
}

func (p *parser) explain(at Position) Statement {
	s := &Explain{Position: at}
	if !p.seesSubquery() {
		s.Options = optional(p, (*parser).option)
	}
	analyzeAt := p.pos()
	if p.acceptAny("analyze", "analyse") {
		s.Options = append(s.Options, Option{Position: analyzeAt, Name: "analyze"})
	}
	verboseAt := p.pos()
	if p.accept("verbose") {
		s.Options = append(s.Options, Option{Position: verboseAt, Name: "verbose"})
	}
	if p.seesAny("execute", "create", "declare", "refresh") {
		s.Statement = p.statement()
	} else {
		s.Statement = p.queryOrChange()
	}
	return s
}

func (p *parser) declare(at Position) Statement {
	s := &Declare{Position: at, Name: p.ident()}
	for !p.accept("cursor") {
		switch p.expectPhrase("binary", "scroll", "no scroll", "insensitive", "asensitive") {
		case "binary":
			s.Binary = true
		case "scroll":
			s.Scroll = true
		case "no scroll":
			s.NoScroll = true
		}
	}
	s.Hold = p.acceptPhrase("with hold", "without hold") == "with hold"
	p.expect("for")
	s.Query = p.query()
	return s
}

func (p *parser) fetch(s *Fetch) Statement {
	word := ""
	if next := p.peek(1); next.kind != endToken && !next.is(";") { // else it names the cursor
		word = p.acceptPhrase("next", "prior", "first", "last", "absolute", "relative", "forward", "backward")
	}
	switch word {
	case "next":
	case "prior":
		s.Direction = FetchBackward
	case "first", "last":
		var position int64 = -1
		if word == "first" {
			position = 1
		}
		s.Direction = FetchAbsolute
		s.Count = position
	case "absolute", "relative":
		direction := FetchRelative
		if word == "absolute" {
			direction = FetchAbsolute
		}
		s.Direction = direction
		s.Count = p.integer(64)
	default:
		if word == "backward" {
			s.Direction = FetchBackward
		} else {
			s.Direction = FetchForward
		}
		if p.accept("all") {
			s.Count = FetchAll
		} else if p.seesNumber() {
			s.Count = p.integer(64)
		}
	}
	p.acceptAny("from", "in")
	s.Cursor = p.ident()
	return s
}

func (p *parser) copy(at Position) Statement {
	s := &Copy{Position: at}
	if p.accept("(") {
		s.Query = p.queryOrChange()
		p.expect(")", "to")
	} else {
		if p.sees("binary") {
			s.Options = append(s.Options, p.oldCopyOption())
		}
		s.Table = &Table{Name: p.name()}
		s.Columns = optional(p, (*parser).placedIdent)
		s.From = p.either("from", "to")
	}
	if p.sees("program") || p.peek(0).kind == stringToken {
		p.unsupported("COPY with a file or a program on the server")
	}
	p.either("stdin", "stdout")
	p.accept("with")
	s.Options = append(s.Options, optional(p, (*parser).option)...)
	for !p.atStatementEnd() && !p.sees("where") {
		s.Options = append(s.Options, p.oldCopyOption())
	}
	if s.From {
		s.Where = p.clause("where")
	}
	return s
}

func (p *parser) oldCopyOption() Option {
	o := Option{Position: p.pos(), HasValue: true}
	o.Name = p.expectPhrase("binary", "csv", "header", "freeze", "delimiter", "null", "quote", "escape", "encoding",
		"force quote", "force not null", "force null")
	switch o.Name {
	case "binary", "csv":
		o.Name, o.Value = "format", o.Name
	case "header", "freeze":
		o.HasValue = false
	case "force quote", "force not null", "force null":
		o.Name = strings.ReplaceAll(o.Name, " ", "_")
		if p.accept("*") {
			o.Value = "*"
		} else {
			o.List = list(p, (*parser).ident)
		}
	default:
		p.accept("as")
		o.Value = p.str()
	}
	return o
}

func (p *parser) do(at Position) Statement {
	s := &Do{Position: at, Language: "plpgsql"}
	if p.accept("language") {
		s.Language = p.wordOrString()
	}
	s.Body = p.str()
	if p.accept("language") {
		s.Language = p.wordOrString()
	}
	return s
}
