package syntax

var sequenceWords = []string{
	"as", "increment", "minvalue", "maxvalue", "start", "restart", "cache", "cycle",
	"no minvalue", "no maxvalue", "no cycle", "owned by", "sequence name",
}

func (p *parser) sequenceOptions() (o SequenceOptions) {
	for !p.atStatementEnd() {
		p.sequenceOption(&o)
	}
	return o
}

func (p *parser) sequenceOption(o *SequenceOptions) {
	at := p.pos()
	switch word := p.expectPhrase(sequenceWords...); word {
	case "as":
		p.refuseRepeated(at, o.Type != nil)
		o.Type = p.typeName()
	case "increment":
		p.refuseRepeated(at, o.Increment != nil)
		p.accept("by")
		o.Increment = new(p.integer(64))
	case "minvalue":
		p.refuseRepeated(at, o.Min != nil || o.NoMin)
		o.Min = new(p.integer(64))
	case "no minvalue":
		p.refuseRepeated(at, o.Min != nil || o.NoMin)
		o.NoMin = true
	case "maxvalue":
		p.refuseRepeated(at, o.Max != nil || o.NoMax)
		o.Max = new(p.integer(64))
	case "no maxvalue":
		p.refuseRepeated(at, o.Max != nil || o.NoMax)
		o.NoMax = true
	case "start":
		p.refuseRepeated(at, o.Start != nil)
		p.accept("with")
		o.Start = new(p.integer(64))
	case "cache":
		p.refuseRepeated(at, o.Cache != nil)
		o.Cache = new(p.integer(64))
	case "restart":
		p.refuseRepeated(at, o.Restart)
		o.Restart = true
		if p.accept("with") || p.seesNumber() {
			o.RestartWith = new(p.integer(64))
		}
	case "cycle", "no cycle":
		p.refuseRepeated(at, o.Cycle != nil)
		o.Cycle = new(word == "cycle")
	case "owned by":
		p.refuseRepeated(at, o.OwnedBy != nil)
		o.OwnedBy = new(ObjectName)
		if !p.accept("none") {
			*o.OwnedBy = p.objectName(ColumnObject)
		}
	case "sequence name":
		p.refuseRepeated(at, o.Name != nil)
		o.Name = new(p.name())
	}
}
