package sql

import "github.com/quoratedb/quorate/internal/sql/types"

// CheckDomain refuses a value that a domain does not allow.
func (s *Session) CheckDomain(domain *types.Type, v types.Value) error {
	if err := s.needCatalog(); err != nil {
		return err
	}
	return s.domains.Check(s.ctx, domain, v)
}
